#pragma once

// What a retry does about files that tasks left in the run's folder, and that are no longer there.

#include "dagward/engine/retry_request.hpp"
#include "engine/retry/chosen_tasks.hpp"

namespace dagward::engine {

/// Marks the files that the run's tasks left as lost, if the folder has none or a clean-up that runs again has removed
/// some. It returns the positions of the records that it has changed, and saves nothing.
std::vector<TaskIndex> mark_lost_files(StoredRun& run, RunFolder folder, const TasksToRerun& chosen);

/// Also chooses each task whose lost files the chosen tasks need. It returns the ids of the tasks that it has added.
std::vector<std::string> choose_to_remake_files(const StoredRun& run, TasksToRerun& chosen);

}  // namespace dagward::engine
