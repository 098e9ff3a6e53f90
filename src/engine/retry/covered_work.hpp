#pragma once

#include "engine/cursors/cursor_store.hpp"
#include "engine/retry/chosen_tasks.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

struct CoveredTask {
  TaskIndex task = 0;
  std::string reason;
};

/// Finds a chosen task whose data another run has loaded through a cursor or `DAGWARD_SINCE`, or is loading now. The
/// run must have ended.
std::optional<CoveredTask> find_covered_task(const StoredRun& run, const TasksToRerun& chosen,
                                             const CursorStore& cursors, const SinceTracker& since,
                                             const ActiveRuns& runs, const DagRegistry& dags);

}  // namespace dagward::engine
