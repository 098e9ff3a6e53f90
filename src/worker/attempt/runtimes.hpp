#pragma once

// This is the only place that chooses where a task runs.

#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Returns the runtime that starts this job.
const TaskRuntime& runtime_for(const Job& job);

/// Returns the runtime that wrote the handle in this status, and so can recover its task.
const TaskRuntime& runtime_for(const Status& status);

}  // namespace dagward::worker
