#pragma once

// When a cursor moves. A task's `cursor=` takes effect once the task is proven, as work_done.hpp defines that,
// so a cursor never passes data that is not loaded.
// An instance is proven like a task of its own, whatever becomes of its siblings.

#include "state.hpp"

namespace dagward::engine {

/// As an attempt starts.
void read_cursor(Run& run, TaskIndex task);

/// The caller saves the task's record.
void write_checkpoint(State& state, Run& run, TaskIndex task, const std::string& value);

/// The attempt has shown that its word is no good: its checkpoints are taken back. The caller saves its record.
void roll_back_checkpoints(State& state, Run& run, TaskIndex task);

/// As a task ends: writes each cursor that was waiting for just that.
void settle_cursors(State& state, Run& run, TaskIndex task);

/// As a run ends: what is not written by now is held back.
void hold_back_cursors(State& state, DagState& dag, StoredRun& run);

/// As a run becomes active. It also writes what was waiting only for a task that an operator has marked.
void count_unproven_successors(State& state, Run& run, const std::vector<TaskIndex>& needs_first);

/// Stores a value with its history, and gives the new revision. `change` lacks its revision, DAG and time.
std::int64_t store_cursor(State& state, DagState& dag, CursorChange change, int shards);

}  // namespace dagward::engine
