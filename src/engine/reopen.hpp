#pragma once

#include "state.hpp"

namespace dagward::engine {

/// Queues an ended run again, for what did not succeed, or for `from` and all downstream of it.
Answer<> reopen_run(State& state, StoredRun run, const std::optional<std::string>& from);

/// Makes a task that failed, was cancelled or waits for a retry a success, and reopens what that had kept from running.
/// `stored` counts only if the run is not active.
Answer<> mark_task(State& state, StoredRun stored, const std::string& id);

}  // namespace dagward::engine
