#pragma once

// What the kernel has counted for a cgroup of version 1 or 2. A missing cgroup counts as empty.

#include <optional>

#include "dagward/os/cgroup.hpp"

namespace dagward::worker {

/// The cache of files does not count, since the kernel gives it up before it kills anything.
Bytes memory_held(const os::Path& folder);

/// The cgroup's counters, which stay open. They count from when the cgroup was made.
class CgroupCounters {
 public:
  explicit CgroupCounters(os::Cgroup cgroup);

  /// The kernel's figure, which includes the cache of every file that was read or written.
  [[nodiscard]] std::optional<Bytes> peak_with_cache() const { return peak_.read(); }
  /// Returns the most memory that the cgroup has held. Nobody need make room for the cache, so what is left of that is
  /// taken off. But the result is not less than `largest_process`, since the cache may have come after the true peak.
  [[nodiscard]] std::optional<Bytes> peak_memory(Bytes largest_process) const;
  /// Version 1 counts time only in the hierarchy that has `cpuacct`.
  [[nodiscard]] std::optional<Duration> cpu_time() const;
  /// Returns how many of the processes the kernel has killed for lack of memory.
  [[nodiscard]] std::int64_t oom_kills() const { return oom_kills_.read().value_or(0); }

 private:
  os::Cgroup cgroup_;
  os::CgroupNumber peak_;
  os::CgroupNumber cpu_time_;
  os::CgroupNumber oom_kills_;
};

inline bool has_run_out_of_memory(const os::Cgroup& cgroup) { return CgroupCounters(cgroup).oom_kills() > 0; }

/// Returns the cause of such a kill if it was the cgroup's own `limit` that was met, and not one above it.
std::optional<std::string> own_limit_cause(const os::Cgroup& cgroup, Bytes limit);

}  // namespace dagward::worker
