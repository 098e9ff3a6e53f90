#pragma once

// A worker and its task's processes carry a mark that names their attempt. It is a huge value for the limit on file
// locks, which Linux does not enforce. A process keeps its limits when it leaves its session, clears its environment
// and closes its files. Setting one takes no privilege, and any account can read it.

#include <cstdint>
#include <optional>
#include <string>

#include "dagward/os/process.hpp"

namespace dagward::worker {

std::uint64_t mark_of(const std::string& run_folder, const std::string& scratch);

/// Returns nothing if the process has no mark, or is gone. It throws like `os::read_proc_file`.
std::optional<std::uint64_t> mark_on(pid_t process);

}  // namespace dagward::worker
