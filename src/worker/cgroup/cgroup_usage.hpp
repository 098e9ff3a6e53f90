#pragma once

// What the kernel has counted for a cgroup of version 1 or 2. A missing cgroup counts as empty.

#include <optional>

#include "dagward/os/cgroup.hpp"

namespace dagward::worker {

/// The cache of files does not count, since the kernel gives it up before it kills anything.
Bytes memory_held(const os::Path& folder);

/// Returns the most memory that the cgroup has held. The kernel's figure includes the cache of every file that was read
/// or written, which nobody need make room for. So the cache that is left is taken off, but the result is not less than
/// `largest_process`, since the cache may have come after the true peak.
std::optional<Bytes> peak_memory_of(const os::Cgroup& cgroup, Bytes largest_process);

/// Version 1 counts time only in the hierarchy that has `cpuacct`.
std::optional<Duration> cpu_time_of(const os::Cgroup& cgroup);

/// Returns how many of the processes the kernel has killed for lack of memory.
std::int64_t oom_kills_in(const os::Cgroup& cgroup);
inline bool has_run_out_of_memory(const os::Cgroup& cgroup) { return oom_kills_in(cgroup) > 0; }

/// Returns the cause of such a kill if it was the cgroup's own `limit` that was met, and not one above it.
std::optional<std::string> own_limit_cause(const os::Cgroup& cgroup, Bytes limit);

}  // namespace dagward::worker
