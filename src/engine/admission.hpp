#pragma once

// The one gate through which scheduled, manual and retried runs start.

#include "state.hpp"

namespace dagward::engine {

/// Queues a run of the DAG's present definition.
RunId create_manual_run(State& state, DagState& dag);

/// Starts as many of the DAG's slots and queued runs as its limits allow.
void admit(State& state, DagState& dag);

}  // namespace dagward::engine
