#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {

/// A task or an instance of an active run. All but `record` and `attempt` is derived from the run's records.
struct ActiveTask {
  TaskRecord record;
  std::unique_ptr<AttemptRecord> attempt;  ///< It is null unless an attempt is running.
  SteadyTime began;  ///< When the running attempt started or, before that, when the task became ready.

  // The rest concerns the graph, so it is kept with a task and not with its instances.
  std::uint32_t open_needs = 0;           ///< How many of the task's needs have not ended.
  std::uint32_t unproven_successors = 0;  ///< How many of the tasks that need it are not proven yet.
  bool follows_failure = false;           ///< Something upstream has failed.
  bool follows_cancel = false;            ///< One of its needs was cancelled.
  bool follows_allowed_skip = false;      ///< A need was skipped, and each such skip is an allowed one.
  bool follows_handler = false;           ///< It is a `when: always` or `when: failure` task, or is downstream of one.
  bool follows_files = false;             ///< One of its needs has left files in the run's folder.
  /// It is a `when: failure` task with no failure to handle, or was skipped because of such a task.
  bool unneeded = false;
  bool done = false;             ///< It, or each of its instances, has succeeded or has an allowed skip.
  bool is_allowed_skip = false;  ///< The task, or every instance of it, has an allowed skip.
  bool passes_files = false;     ///< The run's folder had files in it when the task ended.
  // These two are complete once `unproven_successors` is 0.
  bool leads_to_own_skip = false;     ///< A task downstream has chosen to skip, or had an empty matrix.
  bool leads_to_caused_skip = false;  ///< A task downstream was skipped because another was.
};

/// The instances of one task. They start once that task's needs have ended, and the task ends with the last of them.
struct InstanceGroup {
  std::vector<TaskIndex> instances;  ///< They are in the order of their places.
  std::int64_t open = 0;             ///< How many have not ended.
  int released = 0;                  ///< How many are ready or running, and so count against `max_parallel`.
  std::set<TaskIndex> held;          ///< The places of those that only `max_parallel` keeps from being ready.
};

/// A run that is queued or running.
struct Run {
  RunRecord record;
  DagPtr definition;
  const DagEntry* dag = nullptr;
  bool uses_cursors = false;
  bool has_files = false;        ///< Whether the run's folder had files in it when a worker last looked.
  std::deque<ActiveTask> tasks;  ///< It is a deque because instances are added at run time, and no element may move.
  Successors successors;         ///< It is empty while the run is queued.
  std::size_t open_tasks = 0;    ///< How many tasks have not ended. Instances do not count.
  std::map<TaskIndex, InstanceGroup> groups;
  /// For each matrix that a retry makes anew, the earlier instances that have no place in it at present.
  std::map<TaskIndex, std::vector<TaskIndex>> left_out;
  std::int64_t instance_count = 0;                             ///< How many tasks and instances users see.
  std::map<TaskIndex, std::set<TaskIndex>> awaiting_approval;  ///< By task: the task itself, or its waiting instances.
  std::map<std::string, TaskIndex> awaiting_approval_by_id;

  // These two are caches, which references fill as they need them.
  mutable std::map<std::string_view, TaskIndex> index_by_id;
  mutable std::map<std::string, Result<std::string>> gathered_outputs;

  [[nodiscard]] const Task& spec(TaskIndex task) const { return definition->tasks[tasks[task].record.spec()]; }
  [[nodiscard]] TaskKey key(TaskIndex task) const { return {record.id, task}; }
  /// Whether the task goes on although the run is being cancelled or has timed out.
  [[nodiscard]] bool survives_halt(TaskIndex task) const {
    return spec(task).when == When::Always && record.halt != Halt::Force;
  }
  /// Whether the run is being stopped, and the task with it.
  [[nodiscard]] bool is_halted(TaskIndex task) const { return record.halt && !survives_halt(task); }

  /// Returns a copy of the run's records, without the attempts.
  [[nodiscard]] StoredRun records() const {
    StoredRun copy{record, definition};
    copy.tasks.reserve(tasks.size());
    for (const ActiveTask& task : tasks) copy.tasks.push_back(task.record);
    return copy;
  }
};

/// Whether the task needs an approval that it has not been given yet.
inline bool lacks_approval(const Task& spec, const TaskRecord& record) {
  return !spec.approval.empty() && !record.approved;
}

}  // namespace dagward::engine
