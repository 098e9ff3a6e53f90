#pragma once

#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Runs a task as a child of the calling process, in a session of its own. The caller must be a child subreaper with
/// no other children, because the proof that the task is gone is that the caller has no child left.
const TaskRuntime& process_runtime();

/// Starts a task as `process_runtime` does, but leaves it the caller's OOM score. In a pod, that is the cluster's to
/// set.
std::unique_ptr<StartedTask> start_process_in_pod(Job& job, int log);

}  // namespace dagward::worker
