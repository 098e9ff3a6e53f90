#pragma once

#include "cli/framework/client.hpp"

namespace dagward::cli {

/// Waits for the run to end, showing its progress meanwhile, and returns it.
Json await_end(const Client& client, RunId id, bool is_brief);

}  // namespace dagward::cli
