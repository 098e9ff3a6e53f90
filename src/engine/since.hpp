#pragma once

// `DAGWARD_SINCE`. Each task and instance has a mark: the time up to which its work is done. A run passes the span up
// to its interval's end for the tasks that it proves, and for no other.
//
// Most marks are equal, so only the exceptions are stored. An instance without one follows its task, and a task
// without one follows its DAG. The DAG's mark is the earliest, so a task that is new or has a new id leaves no gap.

#include "state.hpp"

namespace dagward::engine {

/// Sets the DAG's first mark, unless it has one.
void count_since_from(State& state, DagState& dag, Time time);

/// Whether a run of this kind moves marks. A manual run of a scheduled DAG and a backfill only repeat a slot.
bool moves_since(const RunRecord& run, const Dag& definition);

/// Fixes `DAGWARD_SINCE` for the run and its tasks as it first starts. The caller saves the run's record.
void fix_since(State& state, Run& run);

/// Fixes it for a task or instance that joins a run later. The caller saves the record.
void fix_since_of(const DagState& dag, const RunRecord& run, const Dag& definition, TaskRecord& task,
                  std::optional<Time> of_its_task = {});

/// Moves the marks of the tasks that the run has proven. All its tasks have ended.
void pass_span(State& state, const Run& run);

/// Stores the marks of what the new definition leaves out, so that it goes on from there if it comes back.
void keep_since_of_removed(State& state, DagState& dag, const Dag& earlier);

/// For a rename. Where both ids have a mark the earlier one counts, which at worst repeats work.
void move_since(State& state, DagState& from, DagState& to);

/// Sets back every mark that is later than `time`.
void set_since_back(State& state, DagState& dag, Time time);

}  // namespace dagward::engine
