#pragma once

#include <optional>
#include <vector>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/process.hpp"
#include "worker/cgroup/cgroup_usage.hpp"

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

 private:
  os::Cgroup cgroup_;
  Bytes limit_;
};

// These also serve after the worker has died, and for a container's cgroup. A missing cgroup counts as empty.

std::vector<os::Process> processes_in_cgroup(const os::Path& folder);
/// With version 2, this also kills processes of other accounts, such as those that `sudo` has started.
void kill_cgroup(const os::Path& folder);
/// Removes the cgroup and those below it, as far as they have no processes.
void remove_cgroup(const os::Path& folder);

}  // namespace dagward::worker
