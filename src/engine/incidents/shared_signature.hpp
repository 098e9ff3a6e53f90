#pragma once

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// Returns what a failure has in common with those of other DAGs that have the same cause. It has two forms, a line
/// each: with the DAG's id and without it. Two failures have one cause if they share a form. `task` is null if the run
/// has failed with no task's failure.
std::string shared_signature(const RunRecord& run, const TaskRecord* task);

}  // namespace dagward::engine
