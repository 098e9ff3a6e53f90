#pragma once

// How tasks and runs are judged: which tasks get to run, which count as having their work done, and in which state a
// run ends. Cursors, `DAGWARD_SINCE` and the state `skipped` all build on this.

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Returns what the task's needs mean for it, leaving out the source of its `each`. They must all have ended.
Precedents from_other_needs(const Run& run, TaskIndex task);

/// Sets the task's precedents from its needs, which must all have ended.
void derive_from_needs(Run& run, TaskIndex task);

/// Sets the precedents of a follower's instance, whose own source must have ended.
void derive_from_source(Run& run, TaskIndex instance, Precedents other_needs);

/// Sets the flags by which an ended task or instance affects those around it. A task's instances come before the task.
/// One is `done` if it has succeeded, or its skip is allowed: by its `allow_skip`, by an empty matrix, or because only
/// allowed skips caused it.
void derive_from_final_state(Run& run, TaskIndex task);

/// Whether the task has ended in a way that fails the run and the tasks that need it.
bool counts_as_failure(const Task& spec, const TaskRecord& record);

/// Whether the task has failed in a way that does neither.
bool is_failure_allowed(const Task& spec, const TaskRecord& record);

/// Whether the task runs in answer to a failure or to clean up, rather than to do the run's work.
bool is_handler(const Task& spec);

/// Whether the task or instance is a handler, or runs although something upstream of it has failed.
bool is_cleanup(const Run& run, TaskIndex task);

/// Whether everything downstream of the task or instance is proven.
bool is_all_below_proven(const Run& run, TaskIndex task);

/// Whether the task or instance is done, and so is everything downstream of it. A `when: failure` task that had no
/// failure to handle is proven too, and so are the tasks that were skipped because of it.
bool is_proven(const Run& run, TaskIndex task);

/// Returns the skips that a proven task or instance adds to the `skips_below` of what it needs.
SkipsBelow skips_passed_up(const Run& run, TaskIndex task);

inline void add_skips(SkipsBelow& to, SkipsBelow more) { to = {to.own || more.own, to.caused || more.caused}; }

/// Whether the task or instance has succeeded, but a task downstream was skipped by another branch, and no task
/// downstream chose to skip. Its data was then never loaded, so its cursor and its `DAGWARD_SINCE` must stay.
bool was_left_unloaded(const Run& run, TaskIndex task);

/// The state in which a task or an instance ends without running, given its precedents. It gives nothing if it should
/// run.
std::optional<TaskState> state_without_running(const Run& run, TaskIndex task);

/// Returns the run's record with its final state, reason and cause. All of the run's tasks must have ended.
RunRecord final_record(const Run& run);

}  // namespace dagward::engine
