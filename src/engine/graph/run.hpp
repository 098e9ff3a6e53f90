#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {

/// What the ends of a task's needs mean for the task.
struct Precedents {
  bool failed_need = false;   ///< One of the needs has failed.
  bool failure = false;       ///< Something upstream has failed.
  bool cancel = false;        ///< One of the needs was cancelled.
  bool allowed_skip = false;  ///< One of the needs has an allowed skip.
  bool other_skip = false;    ///< One of the needs has a skip that is not allowed.
  bool unneeded = false;      ///< One of the needs is `unneeded`.
  bool handler = false;       ///< The task is a `when: always` or `when: failure` task, or is downstream of one.
  bool files = false;         ///< One of the needs has left files in the run's folder.
  bool work = false;          ///< One of the needs `has_worked`.
};

/// The allowed skips downstream of a task.
struct SkipsBelow {
  bool own = false;     ///< A task has chosen to skip, or had an empty matrix.
  bool caused = false;  ///< A task was skipped because another was.
};

/// A task or an instance of an active run. All but `record` and `attempt` is derived from the run's records.
///
/// A task with `each` is a follower of its source, and each of its instances follows the source's instance in the same
/// place. Every other edge connects whole tasks.
struct ActiveTask {
  TaskRecord record;
  std::unique_ptr<AttemptRecord> attempt;  ///< It is null unless an attempt is running.
  SteadyTime began;  ///< When the running attempt started or, before that, when the task became ready.

  // These two leave out the edges of `each`, and are kept with a task and not with its instances.
  std::uint32_t open_needs = 0;           ///< How many of the task's needs have not ended.
  std::uint32_t unproven_successors = 0;  ///< How many of the tasks that need it are not proven yet.

  std::uint32_t unproven_followers = 0;
  Precedents precedents;   ///< Read it through `Run::follows`, since most instances share their task's.
  SkipsBelow skips_below;  ///< It is complete once nothing downstream is unproven.

  // The rest is set when it ends.
  /// It is a `when: failure` task with no failure to handle, or was skipped because of such a task.
  bool unneeded = false;
  bool done = false;             ///< It, or each of its instances, has succeeded or has an allowed skip.
  bool is_allowed_skip = false;  ///< The task, or every instance of it, has an allowed skip.
  bool has_worked = false;       ///< It is done or was not skipped. A join has worked only if one of its needs has.
  bool passes_files = false;     ///< The run's folder had files in it when the task ended.
};

/// The instances of one task. They start once that task's needs have ended, and the task ends with the last of them.
struct InstanceGroup {
  std::vector<TaskIndex> instances;  ///< They are in the order of their places.
  std::int64_t open = 0;             ///< How many have not ended.
  int released = 0;                  ///< How many are ready or running, and so count against `max_parallel`.
  std::set<TaskIndex> held;          ///< The places of those that only `max_parallel` keeps from being ready.
  /// For a follower, what its needs other than the source mean. It is set once its instances may have their turns.
  std::optional<Precedents> other_needs;
};

/// A run that is queued or running.
struct Run {
  RunRecord record;
  DagPtr definition;
  std::map<VersionId, DagPtr> callee_definitions;
  const DagEntry* dag = nullptr;
  bool uses_cursors = false;
  bool has_files = false;        ///< Whether the run's folder had files in it when a worker last looked.
  std::deque<ActiveTask> tasks;  ///< It is a deque because instances are added at run time, and no element may move.
  Successors successors;         ///< It is empty while the run is queued.
  std::map<TaskIndex, std::vector<TaskIndex>> followers;  ///< For each source, the tasks whose `each` names it.
  std::size_t open_tasks = 0;                             ///< How many tasks have not ended. Instances do not count.
  std::map<TaskIndex, InstanceGroup> groups;
  /// For each matrix that a retry makes anew, the earlier instances that have no place in it at present.
  std::map<TaskIndex, std::vector<TaskIndex>> left_out;
  std::int64_t instance_count = 0;                             ///< How many tasks and instances users see.
  std::map<TaskIndex, std::set<TaskIndex>> awaiting_approval;  ///< By task: the task itself, or its waiting instances.
  std::map<std::string, TaskIndex> awaiting_approval_by_id;

  // These are caches, which references and variables fill as they need them.
  mutable std::map<std::string_view, TaskIndex> index_by_id;
  mutable std::map<std::string, Result<std::string>> gathered_outputs;
  mutable std::map<TaskIndex, std::set<TaskIndex>> failures_behind;

  [[nodiscard]] const Task& spec(TaskIndex task) const { return definition->tasks[tasks[task].record.spec()]; }
  [[nodiscard]] TaskKey key(TaskIndex task) const { return {record.id, task}; }
  [[nodiscard]] std::span<const TaskIndex> followers_of(TaskIndex task) const {
    const auto found = followers.find(task);
    return found == followers.end() ? std::span<const TaskIndex>() : found->second;
  }
  /// Returns what a follower, or an instance of one, follows.
  [[nodiscard]] TaskIndex source_of(TaskIndex task) const {
    const TaskIndex source = *spec(task).each;
    const auto place = tasks[task].record.place;
    return place ? groups.at(source).instances.at(*place) : source;
  }
  /// Whether all that the task or instance waits for has ended.
  [[nodiscard]] bool is_unblocked(TaskIndex task) const {
    return tasks[tasks[task].record.spec()].open_needs == 0 &&
           (!spec(task).each || has_ended(tasks[source_of(task)].record.state));
  }
  [[nodiscard]] const Precedents& follows(TaskIndex task) const {
    return tasks[spec(task).each ? task : tasks[task].record.spec()].precedents;
  }
  /// Whether the task goes on although the run is being cancelled or has timed out.
  [[nodiscard]] bool survives_halt(TaskIndex task) const {
    return spec(task).when == When::Always && record.halt != Halt::Force;
  }
  /// Whether the run is being stopped, and the task with it.
  [[nodiscard]] bool is_halted(TaskIndex task) const { return record.halt && !survives_halt(task); }

  /// Returns a copy of the run's records, without the attempts.
  [[nodiscard]] StoredRun records() const {
    StoredRun copy{.record = record, .definition = definition, .callee_definitions = callee_definitions};
    for (const ActiveTask& task : tasks) copy.tasks.push_back(task.record);
    return copy;
  }
};

/// Whether the task needs an approval that it has not been given yet.
inline bool lacks_approval(const Task& spec, const TaskRecord& record) {
  return !spec.extras->approval.empty() && !record.approved;
}

}  // namespace dagward::engine
