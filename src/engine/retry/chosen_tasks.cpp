#include "engine/retry/chosen_tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/model/text.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

std::optional<std::string> why_unmarkable(const StoredRun& run, const TaskRecord& task) {
  const Task& spec = run.definition->tasks[task.spec()];
  if (task.state == TaskState::Success) return "it has succeeded";
  if (task.state == TaskState::Running) return "it is running; cancel the run first";
  if (lacks_approval(spec, task)) {
    return task.waits_for == Wait::Approval
               ? fmt::format("it waits for 'dagward approve {} {}'", task.run, shell_word(task.id))
               : fmt::format("it has not been approved; 'dagward retry {}' asks again", task.run);
  }
  if (!task.had_turn() && task.state != TaskState::Cancelled)
    return fmt::format("it is {}, and has not run", name_of(task.state));
  if (run.record.halt && !has_ended(run.record.state)) return "its run is being stopped";
  if (!task.had_turn() &&
      std::ranges::any_of(spec.needs, [&](TaskIndex need) { return run.tasks[need].state == TaskState::Cancelled; }))
    return "a task that it needs was cancelled too";
  return std::nullopt;
}

}  // namespace

// A skipped task or an allowed failure is not run again if a task downstream has succeeded, so that no successful work
// is repeated.
TasksToRerun unfinished_tasks(const StoredRun& run, const std::vector<TaskIndex>& order) {
  const Dag& dag = *run.definition;
  std::vector<bool> has_success(dag.tasks.size());
  for (const TaskRecord& record : run.tasks) {
    if (record.state == TaskState::Success) has_success[record.spec()] = true;
  }
  std::vector<bool> built_on(dag.tasks.size());
  for (const TaskIndex task : std::views::reverse(order)) {
    const Task& spec = dag.tasks[task];
    if (built_on[task] || (has_success[task] && (spec.when == When::Success || spec.when == When::NoFailure))) {
      for (const TaskIndex need : spec.needs) built_on[need] = true;
    }
  }
  TasksToRerun unfinished(run.tasks.size());
  for (const TaskRecord& record : run.tasks) {
    // A task that was skipped without its turn, such as a handler with no failure, runs again only if a task upstream
    // does.
    if (!record.is_listed() || (record.state == TaskState::Skipped && !record.had_turn())) continue;
    unfinished[record.index] = record.state == TaskState::Cancelled ||
                               counts_as_failure(dag.tasks[record.spec()], record) ||
                               (record.state != TaskState::Success && !built_on[record.spec()]);
  }
  return unfinished;
}

Answer<TasksToRerun> only_task(const StoredRun& run, const std::string& id) {
  const Dag& dag = *run.definition;
  const auto task = find_task(run, id);
  if (!task) return std::unexpected(task.error());
  const Task& spec = dag.tasks[run.tasks[*task].spec()];
  for (const TaskIndex need : spec.needs) {
    const TaskRecord& above = run.tasks[need];
    const bool is_unfinished = above.state == TaskState::Cancelled || counts_as_failure(dag.tasks[need], above);
    if (is_unfinished && (spec.when == When::Success || spec.when == When::NoFailure)) {
      return refuse(Refusal::Kind::Conflict,
                    fmt::format("{} would not start, since it needs {}, which is {}; to run both: dagward retry {}",
                                in_quotes(id), in_quotes(above.id), name_of(above.state), run.record.id));
    }
  }
  TasksToRerun chosen(run.tasks.size());
  chosen[*task] = true;
  return chosen;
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

Answer<TasksToRerun> kept_from_running(const StoredRun& run, const TaskRecord& marked,
                                       const std::vector<TaskIndex>& order) {
  const auto conflict = [&](std::string_view why) {
    return refuse(Refusal::Kind::Conflict, fmt::format("{} cannot be marked: {}", in_quotes(marked.id), why));
  };
  if (marked.instances > 0) return refuse_whole_task(run, marked.index);
  if (const auto why = why_unmarkable(run, marked)) return conflict(*why);

  TasksToRerun reopened(run.tasks.size());
  for (const TaskIndex index : order) {
    const TaskRecord& each = run.tasks[index];
    // A handler that waits for its retry has no failure to handle any more, so it is judged again too.
    const bool is_judged_again = !has_ended(each.state) || (each.state != TaskState::Success && !each.had_turn());
    reopened[index] = std::ranges::any_of(run.definition->tasks[index].needs, [&](TaskIndex need) {
      return reopened[need] || (need == marked.spec() && is_judged_again);
    });
  }
  for (const TaskRecord& each : run.tasks) {
    if (reopened[each.spec()] && each.state == TaskState::Running)
      return conflict(fmt::format("{}, which follows it, is running", in_quotes(each.id)));
  }
  return reopened;
}

}  // namespace dagward::engine
