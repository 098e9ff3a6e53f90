#pragma once

// What is stored about a DAG lies in the future if the clock had been ahead, or is behind now. Only a person can tell
// which, so an incident asks for one.

#include "state.hpp"

namespace dagward::engine {

/// A step back of the clock by up to this much is waited out without a word.
inline constexpr Duration kClockTolerance = 10min;

bool is_ahead_of_clock(const DagRecord& dag, Time now);

/// Opens or resolves that incident, and gives the time at which to look again.
std::optional<Time> check_clock(State& state);

/// Takes the DAG back to the present. Slots that ran early will run again, and so will the spans that they claimed.
void rewind_dag(State& state, DagState& dag, const FutureRuns& future);

}  // namespace dagward::engine
