#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "engine/catalog/dag_registry.hpp"

namespace dagward::engine {

/// A task or an instance of a run that has ended.
struct EndedTask {
  const TaskRecord* record = nullptr;
  bool is_proven = false;  ///< Whether the task's work is done, and so is that of every task downstream of it.
};

/// Owns `DAGWARD_SINCE`. Each task and instance has a mark, which is the time up to which its work is done. A run moves
/// the marks of the tasks that it proves to the end of its interval, and no others.
///
/// Most marks are equal, so only the exceptions are stored. An instance with no stored mark uses its task's, and a task
/// with no stored mark uses its DAG's. The DAG's mark is the earliest, so a task that is new or has a new id leaves no
/// gap.
class SinceTracker {
 public:
  SinceTracker(Context& context, DagRegistry& dags, std::vector<SinceMarks> stored);

  /// Gives the DAG its first mark, unless it has one.
  void set_first_mark(const DagEntry& dag, Time time);
  /// The run's `DAGWARD_SINCE`, which is fixed when it first starts.
  [[nodiscard]] Time since_of(const RunRecord& run, const Dag& definition) const;
  /// Returns the task's own `DAGWARD_SINCE`, or nothing if that is the same as its run's. For an instance that is made
  /// while its run is going, `of_its_task` is the `DAGWARD_SINCE` of the task that it belongs to.
  [[nodiscard]] std::optional<Time> since_of(const RunRecord& run, const Dag& definition, const TaskRecord& task,
                                             std::optional<Time> of_its_task = {}) const;
  /// Whether the task's mark is later than the `DAGWARD_SINCE` that it has in this run, which must have started.
  [[nodiscard]] bool has_passed(const RunRecord& run, const Dag& definition, const TaskRecord& task) const;

  /// Moves the marks of the tasks that the run has proven. `tasks` has all of the run's records, in order.
  void advance_marks(const RunRecord& run, const Dag& definition, std::span<const EndedTask> tasks);
  /// Stores the marks of the tasks and instances that the DAG's new definition leaves out, so that each continues from
  /// its mark if it comes back.
  void keep_removed(const DagEntry& dag, const Dag& earlier);
  /// Moves the marks to the new id. Where both ids have a mark, the earlier one counts, which at worst repeats work.
  void rename(const DagRenamed& rename);
  /// Sets back every mark of the DAG that is later than `time`.
  void set_back(const DagEntry& dag, Time time);

 private:
  using Marks = std::map<std::string, Time>;

  struct Move {
    Time from;
    Time to;
  };

  [[nodiscard]] const Marks& marks_of(const std::string& dag) const;
  [[nodiscard]] std::optional<Time> mark_of(const DagEntry& dag, const std::string& name) const;
  [[nodiscard]] std::vector<Move> moves_of(const RunRecord& run, const Dag& definition,
                                           std::span<const EndedTask> tasks) const;
  bool store_present_marks(const DagEntry& dag, const std::set<std::string>& names);
  void save(const std::string& dag);

  Context& context_;
  DagRegistry& dags_;
  std::unordered_map<std::string, Marks> by_dag_;
};

/// Whether a run of this kind moves marks. A manual run of a scheduled DAG and a backfill only repeat a slot.
/// A run that overrides the default of a param does other work than the runs around it, so it moves none either.
/// A called run has the `DAGWARD_SINCE` of its caller's task, and it is that task's mark that moves.
bool moves_since(const RunRecord& run, const Dag& definition);

}  // namespace dagward::engine
