#include "engine/retry/chosen_tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/engine/task_rules.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

TaskInRun task_in(const StoredRun& run, const InstanceTable& table, TaskIndex member) {
  return {run.record, *run.definition, run.tasks[member],
          [&run, &table, member](TaskIndex need) { return &run.tasks[table.need_of(member, need)]; }};
}

}  // namespace

// A skipped task or an allowed failure is not run again if a task downstream has succeeded, so that no successful work
// is repeated.
TasksToRerun unfinished_tasks(const StoredRun& run, const std::vector<TaskIndex>& order) {
  const Dag& dag = *run.definition;
  const InstanceTable table(run);
  // A flag of a whole task holds for all its instances.
  std::vector<bool> built_on(run.tasks.size());
  for (const TaskIndex task : std::views::reverse(order)) {
    const Task& spec = dag.tasks[task];
    bool builds_on_needs = false;
    for (const TaskIndex member : table.members_of(task)) {
      // A join has done nothing with what it needs. A call may have, even if it has not succeeded.
      const TaskRecord& record = run.tasks[member];
      const bool has_success = (record.state == TaskState::Success && !is_join(spec)) || record.child;
      if (!built_on[task] && !built_on[member] && !(has_success && runs_only_without_failure(spec))) continue;
      builds_on_needs = true;
      if (spec.each) built_on[table.need_of(member, *spec.each)] = true;
    }
    for (const TaskIndex need : spec.needs) built_on[need] = built_on[need] || (builds_on_needs && need != spec.each);
  }
  TasksToRerun unfinished(run.tasks.size());
  for (const TaskRecord& record : run.tasks) {
    // A task that was skipped without its turn, such as a handler with no failure, runs again only if a task upstream
    // does.
    if (!record.is_listed() || (record.state == TaskState::Skipped && !record.had_turn())) continue;
    unfinished[record.index] =
        record.state == TaskState::Cancelled || counts_as_failure(dag.tasks[record.spec()], record) ||
        (record.state != TaskState::Success && !built_on[record.spec()] && !built_on[record.index]);
  }
  return unfinished;
}

Answer<TasksToRerun> only_task(const StoredRun& run, const std::string& id) {
  const auto task = find_task(run, id);
  if (!task) return std::unexpected(task.error());
  const InstanceTable table(run);
  const auto members = run.tasks[*task].part_of ? std::span(&*task, 1) : std::span(table.members_of(*task));
  if (std::ranges::all_of(members,
                          [&](TaskIndex member) { return blocker_of(task_in(run, table, member)) != nullptr; })) {
    const TaskRecord& above = *blocker_of(task_in(run, table, members.front()));
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("{} would not start, since it needs {}, which is {}; to run both: dagward retry {}",
                              in_quotes(id), in_quotes(above.id), name_of(above.state), run.record.id));
  }
  TasksToRerun chosen(run.tasks.size());
  chosen[*task] = true;
  return chosen;
}

TasksToRerun downstream_of(const StoredRun& run, const TasksToRerun& chosen) {
  const Dag& dag = *run.definition;
  const InstanceTable table(run);
  TasksToRerun below(run.tasks.size());
  std::vector<bool> changes(dag.tasks.size());
  for (const TaskIndex task : topological_order(dag, successors_of(dag))) {
    const Task& spec = dag.tasks[task];
    const auto runs_again = [&](TaskIndex each) { return chosen[each] || below[each]; };
    below[task] = std::ranges::any_of(
        spec.needs, [&](TaskIndex need) { return need == spec.each ? runs_again(need) : bool{changes[need]}; });
    for (const TaskIndex member : table.members_of(task)) {
      below[member] = below[task] || (spec.each && runs_again(table.need_of(member, *spec.each)));
      changes[task] = changes[task] || chosen[task] || runs_again(member);
    }
  }
  return below;
}

TasksToRerun with_downstream(const StoredRun& run, const TasksToRerun& chosen) {
  TasksToRerun all = downstream_of(run, chosen);
  for (const TaskRecord& record : run.tasks) {
    if (chosen[record.index] || (record.place && chosen[record.spec()])) all[record.index] = true;
  }
  return all;
}

const TaskRecord* first_busy(const StoredRun& run, const TasksToRerun& chosen) {
  const auto found =
      std::ranges::find_if(run.tasks, [&](const TaskRecord& each) { return chosen[each.index] && is_busy(each); });
  return found == run.tasks.end() ? nullptr : &*found;
}

std::string first_chosen_before(const StoredRun& run, const TasksToRerun& chosen, TaskIndex task) {
  const Dag& dag = *run.definition;
  const std::vector<TaskIndex> order = topological_order(dag, successors_of(dag));
  std::vector<std::optional<TaskIndex>> chosen_record(dag.tasks.size());
  for (const TaskRecord& record : std::views::reverse(run.tasks)) {
    if (chosen[record.index]) chosen_record[record.spec()] = record.index;
  }
  TaskIndex first = task;
  std::vector<bool> is_upstream(dag.tasks.size());
  for (const TaskIndex each : std::views::reverse(order)) {
    if (is_upstream[each]) first = chosen_record[each].value_or(first);
    if (!is_upstream[each] && each != run.tasks[task].spec()) continue;
    for (const TaskIndex need : dag.tasks[each].needs) is_upstream[need] = true;
  }
  return run.tasks[first].id;
}

Answer<TasksToRerun> kept_from_running(const StoredRun& run, const TaskRecord& marked) {
  const auto conflict = [&](std::string_view why) {
    return refuse(Refusal::Kind::Conflict, fmt::format("{} cannot be marked: {}", in_quotes(marked.id), why));
  };
  if (marked.instances > 0) return refuse_whole_task(run, marked.index);
  const InstanceTable table(run);
  if (const auto why = why_unmarkable(task_in(run, table, marked.index))) return conflict(*why);

  TasksToRerun judged_again(run.tasks.size());
  for (TaskIndex task = 0; const Task& spec : run.definition->tasks) {
    const bool is_by_item = spec.each == marked.spec() && marked.place;
    const TaskRecord& each = run.tasks[is_by_item ? table.members_of(task).at(*marked.place) : task];
    // A handler that waits for its retry has no failure to handle any more, so it is judged again too.
    judged_again[each.index] = std::ranges::count(spec.needs, marked.spec()) > 0 &&
                               (!has_ended(each.state) || (each.state != TaskState::Success && !each.had_turn()));
    ++task;
  }
  TasksToRerun reopened = with_downstream(run, judged_again);
  if (const TaskRecord* busy = first_busy(run, reopened))
    return conflict(fmt::format("{}, which follows it, is running", in_quotes(busy->id)));
  return reopened;
}

}  // namespace dagward::engine
