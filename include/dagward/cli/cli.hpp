#pragma once

namespace dagward::cli {

/// The `dagward` program. Returns its exit status.
int run(int argc, char** argv);

}  // namespace dagward::cli
