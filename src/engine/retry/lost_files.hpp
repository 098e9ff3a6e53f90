#pragma once

#include "dagward/engine/retry_request.hpp"
#include "engine/retry/chosen_tasks.hpp"

namespace dagward::engine {

/// Also chooses each task that left files which the chosen tasks need and the run's folder has lost. It returns the ids
/// of the tasks that it has added.
std::vector<std::string> choose_to_remake_files(const StoredRun& run, RunFolder folder, TasksToRerun& chosen);

}  // namespace dagward::engine
