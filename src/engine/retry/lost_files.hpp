#pragma once

#include "dagward/engine/retry_request.hpp"
#include "engine/retry/chosen_tasks.hpp"

namespace dagward::engine {

/// Adds to the chosen tasks those whose files they need and the run's folder no longer has, and gives their ids.
std::vector<std::string> choose_to_remake_files(const StoredRun& run, RunFolder folder, Chosen& chosen);

}  // namespace dagward::engine
