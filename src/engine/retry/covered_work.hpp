#pragma once

#include "engine/cursors/cursor_store.hpp"
#include "engine/retry/chosen_tasks.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Refuses to retry the chosen tasks if another run has loaded the same data through a cursor or `DAGWARD_SINCE`, or is
/// loading it now.
Answer<> check_not_covered(const StoredRun& run, const TasksToRerun& chosen, const CursorStore& cursors,
                           const SinceTracker& since, const ActiveRuns& runs);

}  // namespace dagward::engine
