#pragma once

// The `slow` incident: an attempt that takes far longer than usual, or whose progress has all but stopped.

#include "state.hpp"

namespace dagward::engine {

void note_progress(Instant now, AttemptRecord& attempt, std::string_view progress);

/// For a live attempt: opens or resolves its incident, and sets when to look again.
void judge_pace(State& state, Run& run, TaskIndex task);

/// As an attempt ends.
void forget_pace(State& state, const Run& run, const AttemptRecord& attempt);

}  // namespace dagward::engine
