#include "reopen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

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
    } else if (record.cursor_write == CursorWrite::HeldBack) {
      record.cursor_write = CursorWrite::Pending;
    } else {
      continue;
    }
    state.ledger.save(record);
  }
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
  record.state = RunState::Queued;
  record.ended_at.reset();
  record.halt.reset();
  record.reason.reset();
  record.cause.clear();
  state.ledger.save(record);
  add_run(state, std::move(run));
  return {};
}

}  // namespace dagward::engine
