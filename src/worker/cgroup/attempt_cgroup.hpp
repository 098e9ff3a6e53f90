#pragma once

#include <optional>
#include <vector>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/process.hpp"

namespace dagward::worker {

/// The cgroup of one attempt. In it the kernel counts and limits the memory of all the attempt's processes, whatever
/// they hold it in.
class AttemptCgroup {
 public:
  /// Makes the cgroup. A `limit` of 0 leaves it only the limits of the cgroups above. Throws `std::system_error`.
  AttemptCgroup(const os::Path& folder, Bytes limit);
  ~AttemptCgroup();
  AttemptCgroup(const AttemptCgroup&) = delete;
  AttemptCgroup& operator=(const AttemptCgroup&) = delete;

  [[nodiscard]] const os::Cgroup& get() const { return cgroup_; }

  /// Says which limit it was that `has_run_out_of_memory` tells of.
  [[nodiscard]] std::string out_of_memory_cause() const;

  /// Returns the most memory that the attempt has held. The kernel's figure includes the cache of every file that was
  /// read or written, which nobody need make room for. So the cache that is left is taken off, but the result is not
  /// less than `largest_process`, since the cache may have come after the true peak.
  [[nodiscard]] std::optional<Bytes> peak_memory(Bytes largest_process) const;
  /// Version 1 counts no time in the hierarchy for memory.
  [[nodiscard]] std::optional<Duration> cpu_time() const;

 private:
  [[nodiscard]] os::Path file(const char* in_version_1, const char* in_version_2) const;
  [[nodiscard]] std::optional<Bytes> peak_with_cache() const;

  os::Cgroup cgroup_;
  Bytes limit_;
};

// These also serve after the worker has died, and for a container's cgroup. A missing cgroup counts as empty.

/// The cache of files does not count, since the kernel gives it up before it kills anything.
Bytes memory_held(const os::Path& folder);
/// Whether the kernel has killed any of the processes for lack of memory.
bool has_run_out_of_memory(const os::Cgroup& cgroup);
std::vector<os::Process> processes_in_cgroup(const os::Path& folder);
/// With version 2, this also kills processes of other accounts, such as those that `sudo` has started.
void kill_cgroup(const os::Path& folder);
/// Removes the cgroup and those below it, as far as they have no processes.
void remove_cgroup(const os::Path& folder);

}  // namespace dagward::worker
