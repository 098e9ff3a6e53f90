#pragma once

// What a `dag` task takes over from the run that it has called.

#include "dagward/model/records.hpp"

namespace dagward::engine {

struct CallResult {
  TaskState state = TaskState::Failed;
  std::optional<Reason> reason;
  std::string cause;
  std::optional<int> exit_code;
  std::string excerpt;
  Variables outputs;
};

/// Returns the result of a child that has ended.
CallResult result_of(const StoredRun& child);

/// Returns the result of a child that has failed, or that still runs and is certain to.
CallResult failure_of(const StoredRun& child);

/// Gives the task's record all of the result but its state.
void copy_result(CallResult result, TaskRecord& task);

}  // namespace dagward::engine
