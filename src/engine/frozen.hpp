#pragma once

// The `frozen` incident: one for each cursor or output that stands still, however many instances it does that in.
// Each is checked on its own, so that a change of one value does not cost a look at all of a DAG's tasks.

#include "state.hpp"

namespace dagward::engine {

/// Lists what the DAG's definition has that can be frozen.
void list_watched_values(DagState& dag);

/// Opens or resolves the incident of one cursor or output, and sets the time of its next check.
void check_frozen(State& state, const Topic& topic);

void check_all_frozen(State& state, const DagState& dag);

/// Has the cursor of this name checked soon, as its value has changed.
void note_cursor_change(State& state, const DagState& dag, std::string_view name);

/// Has the task's cursor and outputs checked soon. A task that fans out is checked `at_once` only when it has ended.
void note_task_change(State& state, const DagState& dag, const Task& task, bool at_once);

}  // namespace dagward::engine
