#pragma once

// What a retry makes of a run whose DAG file has changed, or whose folder has lost its files. It never goes on with
// half of a change: it takes the whole of the present file, or is refused with what to type.

#include "state.hpp"

namespace dagward::engine {

/// For each of a run's records, whether it starts afresh. A task's instances do if it does.
using Chosen = std::vector<bool>;

/// Gives the run the present file's tasks, needs and params, and a record for each task that is new. The result is
/// the tasks whose earlier results no longer apply. Nothing is saved.
Answer<Chosen> take_present_file(const DagState& dag, StoredRun& run);

/// Adds the tasks whose files the chosen ones need and the run's folder no longer has. It gives their ids.
std::vector<std::string> choose_to_remake_files(const StoredRun& run, RunFolder folder, Chosen& chosen);

}  // namespace dagward::engine
