#pragma once

#include <vector>

#include "dagward/os/process.hpp"

namespace dagward::worker {

/// Returns the workers of this folder that do not run when they are woken. If there is one, the call takes two seconds.
std::vector<os::Process> find_unresponsive_workers(const os::Path& folder);

}  // namespace dagward::worker
