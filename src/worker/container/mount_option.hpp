#pragma once

#include <string>

namespace dagward::worker {

/// Returns the option that mounts a path of the machine at `target`. Unlike `--volume`, it creates no missing path.
std::string mount_option(const std::string& source, const std::string& target);

}  // namespace dagward::worker
