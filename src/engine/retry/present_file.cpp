#include "engine/retry/present_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/params.hpp"
#include "dagward/model/text.hpp"
#include "engine/cursors/baselines.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/references.hpp"

namespace dagward::engine {
namespace {

using Places = std::unordered_map<std::string_view, TaskIndex>;

/// The command that does the run's work anew with the present file.
std::string new_run_command(const RunRecord& run, const Dag& present) {
  std::string command = "dagward trigger " + run.dag;
  // With cursors, any new run picks up what this run left. Without them the slot must be run by a backfill, because a
  // manual run has the interval of the latest slot.
  const bool is_of_slot = run.backfill || (run.is_for_slot && !has_cursors(present));
  if (run.file) command += " --file " + shell_word(*run.file);
  if (is_of_slot && (!present.schedules.empty() || !present.after.empty())) {
    command = fmt::format("dagward backfill {0} --from {1} --to {1}{2}", run.dag,
                          schedule::format_in_zone(run.interval_end, zone_of(present)),
                          has_cursors(present) ? " --ignore-cursors" : "");
  }
  for (const Param& param : present.params) {
    const auto value = run.params.find(param.name);
    const bool fits = value != run.params.end() && !param_value_problem(param, value->second);
    if (fits ? value->second != param.fallback : value != run.params.end() || !param.fallback)
      command += " --param " + shell_word(param.name + "=" + (fits ? value->second : "VALUE"));
  }
  return command;
}

Places places_in(const Dag& dag) {
  Places places;
  for (const Task& task : dag.tasks) places.emplace(task.id, places.size());
  return places;
}

/// Whether two matrices that the file lists give the same names, as they do if only a field of a map was mended.
bool has_same_instances(const Task& one, const Task& other) {
  const auto names_of_instances = [](const Task& task) {
    std::vector<std::string> all;
    std::ranges::transform(task.extras->matrix, std::back_inserter(all), &Axis::name);
    each_instance(task.extras->matrix, [&](const std::string& part, const auto&) { all.push_back(part); });
    return all;
  };
  return !is_made_at_run_time(one) && !is_made_at_run_time(other) &&
         names_of_instances(one) == names_of_instances(other);
}

/// Describes a change to the file that the run's records cannot follow, since attempts and logs are stored by their
/// task's position.
std::optional<std::string> change_that_cannot_be_taken(const StoredRun& run, const Dag& present) {
  const Dag& own = *run.definition;
  const Places places = places_in(present);
  for (const Task& task : own.tasks) {
    const auto place = places.find(task.id);
    if (place == places.end()) return fmt::format("the file no longer has the task {}", task.id);
    const Task& now = present.tasks[place->second];
    if (now.shards != task.shards) return fmt::format("the 'shards' of {} have changed", task.id);
    if (now.extras->matrix != task.extras->matrix && !(is_made_at_run_time(now) && is_made_at_run_time(task)) &&
        !has_same_instances(task, now))
      return fmt::format("the 'matrix' of {} has changed", task.id);
  }
  if (present.tasks.size() > own.tasks.size() && run.tasks.size() > own.tasks.size()) {
    const Places known = places_in(own);
    const auto added = std::ranges::find_if(present.tasks, [&](const Task& task) { return !known.contains(task.id); });
    return fmt::format("the file has the new task {}, and a task cannot be added to a run that has instances",
                       added->id);
  }
  if (loads_history(run.record) && has_cursors(present) && !has_cursors(own))
    return "the file has cursors now, and a run of a backfill gets no DAGWARD_CURSOR";
  return std::nullopt;
}

/// Returns the present definition, with the run's tasks in their old positions and the new tasks after them.
Dag in_order_of(const Dag& own, const Dag& present) {
  Places places = places_in(own);
  for (const Task& task : present.tasks) places.try_emplace(task.id, places.size());
  Dag ordered = present;
  for (const Task& task : present.tasks) {
    Task& placed = ordered.tasks[places.at(task.id)] = task;
    for (TaskIndex& need : placed.needs) need = places.at(present.tasks[need].id);
    if (task.each) placed.each = places.at(present.tasks[*task.each].id);
  }
  return ordered;
}

/// Whether a task's result still counts. It does not if the task has a new need or other instances, or was a join.
/// Unless the task succeeded, it also does not if the task has lost a need or has another `when`.
bool result_still_applies(const Task& before, const Task& now, const TaskRecord& record) {
  const std::set<TaskIndex> had(before.needs.begin(), before.needs.end());
  const std::set<TaskIndex> has(now.needs.begin(), now.needs.end());
  const bool has_other_instances =
      before.each != now.each || (is_made_at_run_time(now) && before.extras->matrix != now.extras->matrix);
  if (has_other_instances || (is_join(before) && !is_join(now)) || !std::ranges::includes(had, has)) return false;
  return record.state == TaskState::Success || (had == has && before.when == now.when);
}

/// Gives each instance the item that the file now lists under its name. One whose item has changed is outdated.
void take_mended_items(const Dag& own, StoredRun& run, TasksToRerun& outdated) {
  const InstanceTable table(run);
  for (TaskIndex task = 0; task < own.tasks.size(); ++task) {
    const Task& now = run.definition->tasks[task];
    if (is_made_at_run_time(now) || now.extras->matrix == own.tasks[task].extras->matrix) continue;
    auto instance = table.members_of(task).begin();
    each_instance(now.extras->matrix, [&](const std::string&, const std::vector<std::string>& values) {
      TaskRecord& record = run.tasks[*instance++];
      outdated[record.index] = std::exchange(record.values, values) != values;
    });
  }
}

}  // namespace

Answer<> check_file_is_valid(const DagEntry& dag, RunId run) {
  if (dag.is_retired() && dag.record.kept_tree) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("{} is retired, and no commit is kept for run {} to go on in; bring its file back first",
                              dag.id(), run));
  }
  if (dag.record.error.empty()) return {};
  return refuse(Refusal::Kind::Conflict,
                fmt::format("{} is broken, so run {} would go on without its latest edit; mend this first:\n{}",
                            dag.id(), run, dag.record.error));
}

bool has_more_to_do(const Dag& present, const Dag& own) {
  const Places places = places_in(own);
  return std::ranges::any_of(present.tasks, [&](const Task& task) {
    const auto place = places.find(task.id);
    if (place == places.end() || (is_join(own.tasks[place->second]) && !is_join(task))) return true;
    std::set<std::string_view> had;
    for (const TaskIndex need : own.tasks[place->second].needs) had.insert(own.tasks[need].id);
    return std::ranges::any_of(task.needs, [&](TaskIndex need) { return !had.contains(present.tasks[need].id); });
  });
}

Answer<TasksToRerun> take_present_file(const DagEntry& dag, const SinceTracker& since, StoredRun& run) {
  const DagPtr own = run.definition;
  const DagPtr present = dag.definition ? dag.definition : own;
  RunRecord& record = run.record;
  const auto params = resolve_params(*present, without_dropped_defaults(record.params, *own, *present));
  const auto problem = params ? change_that_cannot_be_taken(run, *present) : one_line(params.error(), 2000);
  if (problem) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("run {} no longer fits its DAG: {}\nPut that change back, or start a new run: {}",
                              record.id, *problem, new_run_command(record, *present)));
  }
  record.params = *params;
  Dag ordered = in_order_of(*own, *present);
  run.definition = present;
  if (ordered != *present) run.definition = std::make_shared<const Dag>(std::move(ordered));

  const std::vector<Task>& specs = run.definition->tasks;
  const std::size_t earlier_records = run.tasks.size();
  add_records(run, static_cast<TaskIndex>(own->tasks.size()));
  TasksToRerun outdated(run.tasks.size());
  for (TaskRecord& task : run.tasks) {
    if (task.index >= earlier_records) {
      task.since = since.since_of(record, *run.definition, task);
      outdated[task.index] = true;
    } else if (!task.part_of) {
      outdated[task.index] = !result_still_applies(own->tasks[task.index], specs[task.index], task);
    }
  }
  take_mended_items(*own, run, outdated);
  return outdated;
}

}  // namespace dagward::engine
