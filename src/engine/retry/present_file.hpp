#pragma once

// How a retry treats a run whose DAG file has changed. It never applies half of a change: it takes the whole of the
// present file, or is refused with a command to type instead.

#include "engine/cursors/since_tracker.hpp"
#include "engine/retry/chosen_tasks.hpp"

namespace dagward::engine {

/// Refuses to reopen a run while its file has a mistake. The edit that was meant to mend the run may be in that file.
/// It also refuses if a commit has removed the file, since the tree of the commit before may be gone.
Answer<> check_file_is_valid(const DagEntry& dag, RunId run);

/// Gives the run the present file's tasks, needs and params, and a record for each task that is new. The result is
/// the tasks whose earlier results no longer apply. Nothing is saved.
Answer<TasksToRerun> take_present_file(const DagEntry& dag, const SinceTracker& since, StoredRun& run);

/// Whether the present file has a task, or a need between tasks, that the run's own definition lacks.
bool has_more_to_do(const Dag& present, const Dag& own);

}  // namespace dagward::engine
