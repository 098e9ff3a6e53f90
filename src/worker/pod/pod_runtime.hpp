#pragma once

#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Runs a task as `process_runtime` does, for a worker that is inside the task's container. So `run` text gets one of
/// the image's shells, and memory is limited and counted by the container's cgroup.
const TaskRuntime& pod_runtime();

}  // namespace dagward::worker
