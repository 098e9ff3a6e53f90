#pragma once

// The incidents that follow from how a DAG stands rather than from an event: `stale`, `frozen` and `broken`, and the
// end of `missed` and `orphaned`. Each is open exactly while its condition holds, so a review can be repeated at will.

#include "state.hpp"

namespace dagward::engine {

void review(State& state, DagState& dag);

void report_missed(State& state, const DagState& dag, const MissedSlots& slots);
void report_slot_started(State& state, const DagState& dag, bool on_time);

void report_retired(State& state, const DagState& dag);
/// After a new definition: the stored cursors that `earlier` had a task for, and it has not.
void report_orphaned_cursors(State& state, const DagState& dag, const Dag& earlier);

}  // namespace dagward::engine
