#pragma once

#include <functional>
#include <map>

#include "dagward/engine/usual_values.hpp"
#include "engine/catalog/dag_entry.hpp"
#include "engine/core/context.hpp"

namespace dagward::engine {

/// Owns what is usual for each task and instance: its last durations and outputs, and the instances that its matrix
/// last had. `expect`, and the `slow`, `frozen` and `suspect` incidents, measure against that.
class TaskBaselines {
 public:
  TaskBaselines(Context& context, std::vector<Baseline> stored);

  /// Returns the baseline of the task or instance with the id `task`, or null if it has no history.
  [[nodiscard]] const Baseline* find(const std::string& dag, const std::string& task) const;
  /// Returns the baseline that applies in this run. A backfill's runs have baselines of their own, so that old data
  /// neither fails by today's levels nor lowers them.
  [[nodiscard]] const Baseline* find(const RunRecord& run, const std::string& task) const;
  /// The median of the task's last successes. It gives nothing until there have been a few.
  [[nodiscard]] std::optional<Duration> usual_duration(const RunRecord& run, const std::string& task) const;
  /// Returns what follows the task's id in the name of each instance, such as `[a,b]`. For a matrix that is made at run
  /// time, these are the latest instances. A task that does not fan out has one part, which is empty.
  [[nodiscard]] std::vector<std::string> parts_of(const std::string& dag, const Task& task) const;
  /// Appends the numeric outputs of the last success of each of the DAG's tasks and instances.
  void add_readings(const DagEntry& dag, std::vector<OutputSample>& readings) const;

  void learn_from_success(const RunRecord& run, const Task& spec, const TaskRecord& task, Duration took);
  /// Notes the instances that a matrix has just been given at run time.
  void remember_parts(const RunRecord& run, const Task& spec, std::vector<std::string> parts);
  /// Replaces the task's history of outputs with these outputs, which an operator has accepted as right.
  void restart(const RunRecord& run, const std::string& task, const Variables& outputs);
  /// Lets `change` edit the habits of the task or instance, and saves them if it has changed them.
  void change_habits(const std::string& dag, const std::string& task, const std::function<void(Habits&)>& change);
  /// Does the same for the task and for each instance that it has had.
  void change_all_habits(const std::string& dag, const std::string& task, const std::function<void(Habits&)>& change);
  void forget_backfills(const std::string& dag);
  void rename(const DagRenamed& rename);
  /// Sets back to the present each time that lies in the future.
  void set_times_back(const std::string& dag);

 private:
  [[nodiscard]] std::vector<std::string> keys_under(const std::string& dag, const std::string& start);
  void forget(const std::string& dag, const std::vector<std::string>& keys);

  Context& context_;
  std::map<std::string, std::map<std::string, Baseline>> by_dag_;
};

/// The part of an instance's name or of its cursor's name: `[2]` for `crawl[2]`. It is empty for a plain task.
std::string part_of_name(const std::string& name);

/// Returns the part without its brackets, as a metric's label has it.
std::string label_of_part(const std::string& part);

}  // namespace dagward::engine
