#pragma once

// The instances that `matrix`, `shards` and `each` make of a task.

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Appends a record for each of the definition's tasks from `first` on, and then one for each of their instances that
/// the file lists. Tasks come before instances, so a run that has instances already must have no task left to add.
void add_records(StoredRun& run, TaskIndex first);

/// Derives the run's `groups`, `followers`, `left_out` and `instance_count` from its records.
void gather_groups(Run& run);

/// Makes the instances of a matrix that is made at run time, of which there may be none, and gives the places of their
/// records among the run's. The records are not saved. If the matrix cannot be made, the error says why.
Result<std::vector<TaskIndex>> make_instances(Run& run, TaskIndex task);

/// Makes a follower's instances from those of its source, and gives their places. The records are not saved.
std::vector<TaskIndex> copy_instances(Run& run, TaskIndex follower);

/// Returns the task's followers, and theirs in turn, each after its source.
std::vector<TaskIndex> all_followers(const Run& run, TaskIndex task);

/// Finds the instances of a run that is not active. It refers to the run, whose instances must not change meanwhile.
class InstanceTable {
 public:
  explicit InstanceTable(const StoredRun& run);

  /// Returns the task's instances in order, or the task itself if it has none.
  [[nodiscard]] const std::vector<TaskIndex>& members_of(TaskIndex task) const { return members_[task]; }
  /// Returns the record of `need` that the member waits for. Along `each`, that is its own instance.
  [[nodiscard]] TaskIndex need_of(TaskIndex member, TaskIndex need) const;

 private:
  const StoredRun& run_;
  std::vector<std::vector<TaskIndex>> members_;
};

/// Returns the final state of a task whose instances have all ended. It also sets the reason in the task's record.
TaskState sum_up_instances(Run& run, TaskIndex task);

}  // namespace dagward::engine
