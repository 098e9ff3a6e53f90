#include "reopen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "baselines.hpp"
#include "dagward/model/text.hpp"
#include "failures.hpp"
#include "progress.hpp"

namespace dagward::engine {
namespace {

/// The run's own graph, with every other key from the present file.
Dag with_present_keys(const Dag& old, const Dag& present) {
  std::unordered_map<std::string_view, const Task*> present_tasks;
  for (const Task& task : present.tasks) present_tasks.emplace(task.id, &task);
  Dag merged = present;
  merged.tasks.clear();
  for (const Task& task : old.tasks) {
    const auto found = present_tasks.find(task.id);
    merged.tasks.push_back(found == present_tasks.end() ? task : *found->second);
    merged.tasks.back().needs = task.needs;
  }
  return merged;
}

/// A skip or an allowed failure stands if work that succeeded was built on it, so that no such work is repeated.
std::vector<bool> unfinished_tasks(const Dag& dag, const StoredRun& run, const std::vector<TaskIndex>& order) {
  std::vector<bool> built_on(dag.tasks.size());
  std::vector<bool> unfinished(dag.tasks.size());
  for (const TaskIndex task : std::views::reverse(order)) {
    const Task& spec = dag.tasks[task];
    const TaskRecord& record = run.tasks[task];
    const bool succeeded = record.state == TaskState::Success;
    unfinished[task] =
        record.state == TaskState::Cancelled || counts_as_failure(spec, record) || (!succeeded && !built_on[task]);
    if (built_on[task] || (succeeded && (spec.when == When::Success || spec.when == When::NoFailure))) {
      for (const TaskIndex need : spec.needs) built_on[need] = true;
    }
  }
  // A handler that had no failure to handle runs again only if something above it does.
  for (const TaskIndex task : order) {
    const TaskRecord& record = run.tasks[task];
    if (record.state == TaskState::Skipped && record.attempts == record.earlier_attempts) unfinished[task] = false;
  }
  return unfinished;
}

Answer<std::vector<bool>> only_task(const StoredRun& run, const std::string& id) {
  const auto task = find_task(run, id);
  if (!task) return std::unexpected(task.error());
  std::vector<bool> chosen(run.tasks.size());
  chosen[*task] = true;
  return chosen;
}

void reopen_tasks(State& state, StoredRun& run, const std::vector<TaskIndex>& order, std::vector<bool> reopened) {
  for (const TaskIndex task : order) {
    TaskRecord& record = run.tasks[task];
    // What follows a task was judged, or ran, on its earlier result: a clean-up must clean up again.
    const auto& needs = run.definition->tasks[task].needs;
    if (std::ranges::any_of(needs, [&](TaskIndex need) { return reopened[need]; })) reopened[task] = true;
    if (reopened[task]) {
      record = {.run = record.run,
                .index = task,
                .id = record.id,
                .attempts = record.attempts,
                .earlier_attempts = record.attempts};
    } else if (record.cursor_write == CursorWrite::HeldBack && record.outputs.contains("cursor")) {
      record.cursor_write = CursorWrite::Pending;
    } else {
      continue;
    }
    state.ledger.save(record);
  }
}

void queue_again(State& state, StoredRun run) {
  RunRecord& record = run.record;
  record.state = RunState::Queued;
  record.ended_at.reset();
  record.halt.reset();
  record.doomed = false;
  record.reason.reset();
  record.cause.clear();
  state.ledger.save(record);
  add_run(state, std::move(run));
}

/// The tasks that never ran for want of `marked`, with all that follows them; or why it cannot be marked.
Answer<std::vector<bool>> kept_from_running(const StoredRun& run, TaskIndex marked,
                                            const std::vector<TaskIndex>& order) {
  const auto conflict = [&](std::string_view why) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("{} cannot be marked: {}", in_quotes(run.tasks[marked].id), why));
  };
  const TaskRecord& task = run.tasks[marked];
  const bool has_run = task.attempts > task.earlier_attempts;
  if (task.state == TaskState::Success) return conflict("it has succeeded");
  if (task.state == TaskState::Running) return conflict("it is running; cancel the run first");
  if (!has_run && task.state != TaskState::Cancelled)
    return conflict(fmt::format("it is {}, and has not run", name_of(task.state)));
  if (run.record.halt && !has_ended(run.record.state)) return conflict("its run is being stopped");
  const auto& needs = run.definition->tasks[marked].needs;
  if (!has_run &&
      std::ranges::any_of(needs, [&](TaskIndex need) { return run.tasks[need].state == TaskState::Cancelled; }))
    return conflict("a task that it needs was cancelled too");

  std::vector<bool> reopened(run.tasks.size());
  for (const TaskIndex index : order) {
    const TaskRecord& each = run.tasks[index];
    // A handler that waits for its retry has no failure to handle any more, so it is judged again too.
    const bool is_judged_again =
        !has_ended(each.state) || (each.state != TaskState::Success && each.attempts == each.earlier_attempts);
    reopened[index] = std::ranges::any_of(run.definition->tasks[index].needs, [&](TaskIndex need) {
      return reopened[need] || (need == marked && is_judged_again);
    });
    if (reopened[index] && each.state == TaskState::Running)
      return conflict(fmt::format("{}, which follows it, is running", in_quotes(each.id)));
  }
  return reopened;
}

}  // namespace

Answer<> reopen_run(State& state, StoredRun run, const std::optional<std::string>& from) {
  RunRecord& record = run.record;
  const DagState& dag = state.dags.at(record.dag);
  const DagPtr present = dag.definition ? dag.definition : run.definition;
  const Dag merged = with_present_keys(*run.definition, *present);
  const std::vector<TaskIndex> order = needs_first(merged, successors_of(merged));
  const auto reopened = from ? only_task(run, *from) : unfinished_tasks(merged, run, order);
  if (!reopened) return std::unexpected(reopened.error());
  if (record.state == RunState::Success && std::ranges::find(*reopened, true) == reopened->end()) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("run {0} succeeded; to run part of it again: dagward retry {0} --from TASK", record.id));
  }

  if (dag.record.version && merged == *present) {
    run.definition = present;
    record.version = *dag.record.version;
  } else if (merged != *run.definition) {
    run.definition = std::make_shared<const Dag>(merged);
    record.version = state.ledger.add_version(run.definition);
  }
  reopen_tasks(state, run, order, *reopened);
  queue_again(state, std::move(run));
  return {};
}

Answer<> mark_task(State& state, StoredRun stored, const std::string& id) {
  const auto active = state.runs.find(stored.record.id);
  const bool is_active = active != state.runs.end();
  StoredRun run = is_active ? copy_of(active->second) : std::move(stored);
  const auto index = find_task(run, id);
  if (!index) return std::unexpected(index.error());
  const std::vector<TaskIndex> order = needs_first(*run.definition, successors_of(*run.definition));
  const auto reopened = kept_from_running(run, *index, order);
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
  state.ledger.save(task);
  restart_baseline(state, state.dags.at(run.record.dag), task.id, has_finished ? task.outputs : Variables());
  reopen_tasks(state, run, order, *reopened);
  if (is_active) {
    add_run(state, std::move(run));
  } else {
    queue_again(state, std::move(run));
  }
  return {};
}

}  // namespace dagward::engine
