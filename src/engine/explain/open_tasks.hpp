#pragma once

#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Appends what holds each of the run's tasks that has not ended, and who has what it waits for.
void explain_open_tasks(const Context& context, const ActiveRuns& runs, const Run& run, std::vector<Explanation>& out);

}  // namespace dagward::engine
