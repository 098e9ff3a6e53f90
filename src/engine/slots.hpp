#pragma once

// Which slots run, and which are missed. `slot_mark` passes each slot exactly once, in one way or the other.

#include "state.hpp"

namespace dagward::engine {

/// The DAG has room for a run: gives the slot that should have it, if any.
std::optional<Time> take_slot(State& state, DagState& dag);

/// The DAG has no more room: gives up the due slots that `catchup` will never run, and sets the next wake-up.
void shed_late_slots(State& state, DagState& dag);

/// Records every due slot as missed, and goes on from the present.
void skip_due_slots(State& state, DagState& dag, MissReason reason);

std::optional<Time> next_slot(const DagState& dag, Time now);

}  // namespace dagward::engine
