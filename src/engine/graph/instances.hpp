#pragma once

// The instances that `matrix` and `shards` make of a task.

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Appends a record for each of the definition's tasks from `first` on, and then one for each of their instances that
/// the file lists. Tasks come before instances, so a run that has instances already must have no task left to add.
void add_records(StoredRun& run, TaskIndex first);

/// Derives the run's `groups`, `left_out` and `instance_count` from its records.
void gather_groups(Run& run);

/// Makes the instances of a matrix that is made at run time, of which there may be none, and gives the places of their
/// records among the run's. The records are not saved. If the matrix cannot be made, the error says why.
Result<std::vector<TaskIndex>> make_instances(Run& run, TaskIndex task);

/// Returns the final state of a task whose instances have all ended. It also sets the reason in the task's record.
TaskState sum_up_instances(Run& run, TaskIndex task);

}  // namespace dagward::engine
