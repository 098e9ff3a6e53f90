#pragma once

// A run's way from queued to ended: which tasks become ready, which never will, and what the run comes to.
// A call that can end the run leaves the `Run` dangling.

#include "state.hpp"

namespace dagward::engine {

/// Takes in a queued or running run, and derives all that its records imply.
void add_run(State& state, StoredRun stored);

/// The inverse of `add_run`.
StoredRun remove_run(State& state, RunId id);

/// The one way in which a run ends. It has been removed, and its record has its final state, reason and cause.
void close_run(State& state, StoredRun run);

void start_run(State& state, Run& run);

/// Stops what runs and gives up what waits, but for the tasks that `survives_halt`.
void halt_run(State& state, Run& run, Halt halt);
bool survives_halt(const Run& run, TaskIndex task);

void make_ready(State& state, Run& run, TaskIndex task);

/// The one way in which a task ends. Its record already has its reason, cause and outputs.
void end_task(State& state, Run& run, TaskIndex task, TaskState final_state);

/// Whether the task has ended in a way that fails the run and what needs it.
bool counts_as_failure(const Task& spec, const TaskRecord& record);

}  // namespace dagward::engine
