#pragma once

// How tasks and runs are judged: which tasks get to run, which count as having their work done, and in which state a
// run ends. Cursors, `DAGWARD_SINCE` and the state `skipped` all build on this.

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Sets the task's `follows_` flags from its needs, which must all have ended.
void derive_from_needs(Run& run, TaskIndex task);

/// Sets the flags by which an ended task affects the tasks around it. It covers the task's instances too.
void derive_from_final_state(Run& run, TaskIndex task);

/// Whether the task has ended in a way that fails the run and the tasks that need it.
bool counts_as_failure(const Task& spec, const TaskRecord& record);

/// Whether the task runs in answer to a failure or to clean up, rather than to do the run's work.
bool is_handler(const Task& spec);

/// Whether the task or instance is a handler, or runs although something upstream of it has failed.
bool is_cleanup(const Run& run, TaskIndex task);

/// Whether the task or instance has succeeded, or its skip is allowed: by its `allow_skip`, by an empty matrix, or
/// because only allowed skips caused it.
bool is_done(const Run& run, TaskIndex task);

/// Whether the task or instance is done, and so is everything downstream of it. A `when: failure` task that had no
/// failure to handle is proven too, and so are the tasks that were skipped because of it.
bool is_proven(const Run& run, TaskIndex task);

/// Passes the `leads_to_` flags of a proven successor up to the task.
void note_proven_successor(Run& run, TaskIndex task, TaskIndex successor);

/// Whether the task or instance has succeeded, but a task downstream was skipped by another branch, and no task
/// downstream chose to skip. Its data was then never loaded, so its cursor and its `DAGWARD_SINCE` must stay.
bool was_left_unloaded(const Run& run, TaskIndex task);

/// The state in which a task ends without running, once its needs have ended. It gives nothing if the task should run.
std::optional<TaskState> state_without_running(const Run& run, TaskIndex task);

/// Returns the run's record with its final state, reason and cause. All of the run's tasks must have ended.
RunRecord final_record(const Run& run);

}  // namespace dagward::engine
