#pragma once

#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Appends, for each of the run's tasks that has not ended, what the task is waiting for and who holds that.
void explain_open_tasks(const Context& context, const ActiveRuns& runs, const Run& run, std::vector<Explanation>& out);

}  // namespace dagward::engine
