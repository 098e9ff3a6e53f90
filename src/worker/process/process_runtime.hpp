#pragma once

#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Runs a task as a child of the calling process, in a session of its own. The caller must be a child subreaper with
/// no other children, because the proof that the task is gone is that the caller has no child left.
const TaskRuntime& process_runtime();

}  // namespace dagward::worker
