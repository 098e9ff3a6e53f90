#pragma once

// Inside a running run: which tasks get their turn, and which never will.
// A call that can end the run leaves the `Run` dangling.

#include "state.hpp"

namespace dagward::engine {

/// As a run becomes active: derives all that its tasks' records imply, and goes on from there.
void take_up_tasks(State& state, Run& run);

/// Stops what runs and gives up what waits, but for the tasks that `survives_halt`.
void halt_run(State& state, Run& run, Halt halt);
bool survives_halt(const Run& run, TaskIndex task);

/// The one way in which a task ends. Its record already has its reason, cause and outputs.
void end_task(State& state, Run& run, TaskIndex task, TaskState final_state);

}  // namespace dagward::engine
