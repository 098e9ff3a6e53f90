#pragma once

#include <optional>
#include <vector>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/process.hpp"
#include "worker/cgroup/cgroup_usage.hpp"

namespace dagward::worker {

/// The cgroup of one attempt at a time. In it the kernel counts and limits the memory of all the attempt's processes,
/// whatever they hold it in.
class AttemptCgroup {
 public:
  /// Makes the cgroup. A `limit` of 0 leaves it only the limits of the cgroups above. Throws `std::system_error`.
  AttemptCgroup(const os::Path& folder, Bytes limit);

  [[nodiscard]] const os::CgroupEntrance& entrance() const { return entrance_; }
  [[nodiscard]] const os::Cgroup& get() const { return entrance_.cgroup; }

  [[nodiscard]] std::optional<Bytes> peak_memory(Bytes largest_process) const {
    return counters_.peak_memory(largest_process);
  }
  [[nodiscard]] std::optional<Duration> cpu_time() const;
  [[nodiscard]] bool has_run_out_of_memory() const { return counters_.oom_kills() > 0; }
  /// Says which limit it was that `has_run_out_of_memory` tells of.
  [[nodiscard]] std::string out_of_memory_cause() const;

  /// Readies the cgroup for an attempt that wants this folder and limit, after one that has succeeded. Returns false if
  /// a new cgroup would serve it in any way better.
  bool pass_on(const std::string& folder, Bytes limit);

 private:
  struct Folder {
    explicit Folder(os::Path where);
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    os::Path path;
    os::Fd handle;
  };

  Folder folder_;
  os::CgroupEntrance entrance_;
  CgroupCounters counters_;
  Bytes limit_;
  os::CgroupNumber kernel_limit_;
  std::optional<Bytes> first_kernel_limit_;
  Duration earlier_cpu_time_{};
};

/// The cgroup of this worker's present or last attempt. Making and removing one costs half as much as a short task, so
/// the worker may keep it for the next, as it does with unused scratch files.
std::optional<AttemptCgroup>& cgroup_of_worker();

// These also serve after the worker has died, and for a container's cgroup. A missing cgroup counts as empty.

std::vector<os::Process> processes_in_cgroup(const os::Path& folder);
/// With version 2, this also kills processes of other accounts, such as those that `sudo` has started.
void kill_cgroup(const os::Path& folder);
/// Removes the cgroup and those below it, as far as they have no processes.
void remove_cgroup(const os::Path& folder);
/// Returns false, and leaves the cgroup, if some of its processes have yet to die.
bool kill_and_remove_cgroup(const os::Path& folder);

}  // namespace dagward::worker
