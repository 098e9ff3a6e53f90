#pragma once

// A task's instances. Edges belong to the task: its instances start once its needs have ended, and it ends with the
// last of them.

#include "dagward/model/instances.hpp"
#include "state.hpp"

namespace dagward::engine {

/// Appends a record for each of the definition's tasks from `first` on, and then for the instances that the file fixes
/// for those. The run has no instances yet, unless there is no such task.
void add_records(StoredRun& run, TaskIndex first);

/// Derives `groups` and `instance_count` from the records.
void gather_groups(Run& run);

/// Makes the instances of a matrix that is made at run time, of which there may be none; or says why it cannot.
std::optional<std::string> make_instances(State& state, Run& run, TaskIndex task);

/// What a task comes to once all its instances have ended. It sets the record's reason.
TaskState sum_up_instances(Run& run, TaskIndex task);

/// What follows the task's id in the name of each instance: as the file fixes them, or as they last were made.
/// A plain task has the one empty part.
std::vector<std::string> parts_of(const DagState& dag, const Task& task);

/// `[2]` for `crawl[2]`, and nothing for a plain task.
inline std::string part_of_name(const std::string& name) { return name.substr(family_of(name).size()); }

}  // namespace dagward::engine
