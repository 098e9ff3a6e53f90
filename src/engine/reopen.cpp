#include "reopen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "baselines.hpp"
#include "dagward/model/instances.hpp"
#include "dagward/model/text.hpp"
#include "failures.hpp"
#include "retry_plan.hpp"
#include "runs.hpp"
#include "waits.hpp"
#include "work_done.hpp"

namespace dagward::engine {
namespace {

/// A skip or an allowed failure stands if work that succeeded was built on it, so that no such work is repeated.
Chosen unfinished_tasks(const Dag& dag, const StoredRun& run, const std::vector<TaskIndex>& order) {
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
  Chosen unfinished(run.tasks.size());
  for (const TaskRecord& record : run.tasks) {
    // A handler that had no failure to handle runs again only if something above it does.
    if (!record.is_listed() || (record.state == TaskState::Skipped && !record.had_turn())) continue;
    unfinished[record.index] = record.state == TaskState::Cancelled ||
                               counts_as_failure(dag.tasks[record.spec()], record) ||
                               (record.state != TaskState::Success && !built_on[record.spec()]);
  }
  return unfinished;
}

Answer<Chosen> only_task(const Dag& dag, const StoredRun& run, const std::string& id) {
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
  Chosen chosen(run.tasks.size());
  chosen[*task] = true;
  return chosen;
}

void start_afresh(TaskRecord& record, bool is_made_anew) {
  const bool is_left_out = is_made_anew && record.part_of;
  record = {.run = record.run,
            .index = record.index,
            .id = record.id,
            .state = is_left_out ? TaskState::Cancelled : TaskState::Pending,
            .attempts = record.attempts,
            .earlier_attempts = record.attempts,
            .since = record.since,
            .instances = is_made_anew ? 0 : record.instances,
            .part_of = record.part_of,
            .place = is_left_out ? std::nullopt : record.place,
            .values = record.values};
}

/// The task of an instance that has changed is summed up again.
void sum_up_again(State& state, TaskRecord& task) {
  task.state = TaskState::Pending;
  task.reason.reset();
  state.ledger.save(task);
}

void reopen_tasks(State& state, StoredRun& run, const std::vector<TaskIndex>& order, Chosen afresh) {
  const std::vector<Task>& specs = run.definition->tasks;
  std::vector<bool> changes(specs.size());
  for (const TaskRecord& record : run.tasks) {
    if (afresh[record.index]) changes[record.spec()] = true;
  }
  for (const TaskIndex task : order) {
    // What follows a task was judged, or ran, on its earlier result: a clean-up must clean up again.
    if (std::ranges::any_of(specs[task].needs, [&](TaskIndex need) { return changes[need]; }))
      changes[task] = afresh[task] = true;
  }
  for (TaskRecord& record : run.tasks) {
    const TaskIndex task = record.spec();
    if (record.part_of && !record.place) continue;
    if (afresh[task] || afresh[record.index]) {
      start_afresh(record, afresh[task] && is_made_at_run_time(specs[task]));
      state.ledger.save(record);
    } else if (record.instances > 0 && changes[task]) {
      sum_up_again(state, record);
    } else if (record.cursor_write == CursorWrite::HeldBack && record.outputs.contains("cursor")) {
      record.cursor_write = CursorWrite::Pending;
      state.ledger.save_cursor_write(record);
    }
  }
}

void queue_again(State& state, StoredRun run) {
  RunRecord& record = run.record;
  record.state = RunState::Queued;
  record.ended_at.reset();
  record.halt.reset();
  record.doomed = false;
  record.beside_gate = false;
  record.reason.reset();
  record.cause.clear();
  state.ledger.save(record);
  add_run(state, std::move(run));
}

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

/// The tasks that never ran for want of `marked`, with all that follows them; or why it cannot be marked.
Answer<Chosen> kept_from_running(const StoredRun& run, const TaskRecord& marked, const std::vector<TaskIndex>& order) {
  const auto conflict = [&](std::string_view why) {
    return refuse(Refusal::Kind::Conflict, fmt::format("{} cannot be marked: {}", in_quotes(marked.id), why));
  };
  if (marked.instances > 0) return refuse_whole_task(run, marked.index);
  if (const auto why = why_unmarkable(run, marked)) return conflict(*why);

  Chosen reopened(run.tasks.size());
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

}  // namespace

Answer<std::vector<std::string>> reopen_run(State& state, StoredRun run, const RetryRequest& request) {
  RunRecord& record = run.record;
  const DagState& dag = state.dags.at(record.dag);
  const DagPtr own = run.definition;
  const auto outdated = take_present_file(dag, run);
  if (!outdated) return std::unexpected(outdated.error());
  const Dag& definition = *run.definition;
  const std::vector<TaskIndex> order = needs_first(definition, successors_of(definition));
  auto reopened = request.from ? only_task(definition, run, *request.from) : unfinished_tasks(definition, run, order);
  if (!reopened) return std::unexpected(reopened.error());
  for (const TaskRecord& task : run.tasks) {
    if ((*outdated)[task.index]) (*reopened)[task.index] = true;
  }

  const bool ended_well = record.state == RunState::Success || record.state == RunState::Skipped;
  if (ended_well && std::ranges::find(*reopened, true) == reopened->end()) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("run {0} {1}; to run part of it again: dagward retry {0} --from TASK", record.id,
                              record.state == RunState::Success ? "succeeded" : "has nothing unfinished"));
  }
  std::vector<std::string> remade = choose_to_remake_files(run, request.folder, *reopened);

  if (dag.record.version && run.definition == dag.definition) {
    record.version = *dag.record.version;
  } else if (definition != *own) {
    record.version = state.ledger.add_version(run.definition);
  }
  reopen_tasks(state, run, order, *reopened);
  queue_again(state, std::move(run));
  return remade;
}

Answer<> mark_task(State& state, StoredRun stored, const std::string& id) {
  const auto active = state.runs.find(stored.record.id);
  const bool is_active = active != state.runs.end();
  StoredRun run = is_active ? copy_of(active->second) : std::move(stored);
  const auto index = find_task(run, id);
  if (!index) return std::unexpected(index.error());
  const std::vector<TaskIndex> order = needs_first(*run.definition, successors_of(*run.definition));
  const auto reopened = kept_from_running(run, run.tasks[*index], order);
  if (!reopened) return std::unexpected(reopened.error());
  if (is_active) run = remove_run(state, run.record.id);

  TaskRecord& task = run.tasks[*index];
  // Only a task that finished its work has said where its cursor belongs.
  const bool has_finished = task.reason == Reason::Expectation;
  task.cursor_write = has_finished && !task.cursor_name.empty() && task.outputs.contains("cursor")
                          ? std::optional(CursorWrite::Pending)
                          : std::nullopt;
  task.state = TaskState::Success;
  task.reason.reset();
  task.cause.clear();
  task.retry_at.reset();
  task.waits_for.reset();
  task.wait_until.reset();
  state.ledger.save(task);
  if (task.part_of) sum_up_again(state, run.tasks[*task.part_of]);
  restart_baseline(state, run.record, task.id, has_finished ? task.outputs : Variables());
  reopen_tasks(state, run, order, *reopened);
  if (is_active) {
    add_run(state, std::move(run));
  } else {
    queue_again(state, std::move(run));
  }
  return {};
}

}  // namespace dagward::engine
