#pragma once

#include <optional>

#include "dagward/os/cgroup.hpp"
#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// What the cgroup of the container `task` has counted since this object was made. The kubelet sets its limits.
class PodCgroup {
 public:
  explicit PodCgroup(const os::Path& process = "/proc/self");

  [[nodiscard]] bool has_run_out_of_memory() const;
  /// Puts in the container's figures where it has them, and fails a task of which the kernel has killed any process.
  /// `limit` is the task's `memory`.
  void complete(TaskEnd& end, Bytes limit) const;

 private:
  std::optional<os::Cgroup> memory_;
  std::optional<os::Cgroup> cpu_;
  std::int64_t earlier_kills_;
  std::optional<Duration> earlier_cpu_time_;
};

}  // namespace dagward::worker
