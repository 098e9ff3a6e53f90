#pragma once

#include "state.hpp"

namespace dagward::engine {

/// Queues an ended run again, for what did not succeed, or for `from` and all downstream of it. It gives the
/// tasks that run again only because the run's folder has lost their files.
Answer<std::vector<std::string>> reopen_run(State& state, StoredRun run, const RetryRequest& request);

/// Makes a task that failed, was cancelled or waits for a retry a success, and reopens what that had kept from running.
/// `stored` counts only if the run is not active.
Answer<> mark_task(State& state, StoredRun stored, const std::string& id);

}  // namespace dagward::engine
