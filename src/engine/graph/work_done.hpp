#pragma once

// How tasks and runs are judged: which tasks get to run, which count as having their work done, and what a run comes
// to. Cursors, `DAGWARD_SINCE` and the state `skipped` all build on this.

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Derives what a task inherits from its needs, which have all ended.
void look_at_needs(Run& run, TaskIndex task);

/// Derives what an ended task means for the tasks around it. An instance is looked at with its task.
void look_at_ending(Run& run, TaskIndex task);

/// Whether the task has ended in a way that fails the run and what needs it.
bool counts_as_failure(const Task& spec, const TaskRecord& record);

/// Whether it runs in answer to a failure or to clean up, rather than to do the run's work.
bool is_handler(const Task& spec);

/// Whether the task or instance has succeeded, or was skipped as an ordinary branch.
bool is_done(const Run& run, TaskIndex task);

/// Whether the task or instance is done, and so is all that is downstream of it. A `when: failure` task that had no
/// failure to handle is proven too, and so is what was skipped because of that.
bool is_proven(const Run& run, TaskIndex task);

/// The state in which a task ends without running, once its needs have ended. It gives nothing if the task should run.
std::optional<TaskState> state_without_running(const Run& run, TaskIndex task);

/// The run's record with its final state, reason and cause. All its tasks have ended.
RunRecord final_record(const Run& run);

}  // namespace dagward::engine
