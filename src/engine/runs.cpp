#include "runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cursors.hpp"
#include "dagward/model/invariant.hpp"
#include "failures.hpp"
#include "fanout.hpp"
#include "progress.hpp"
#include "readiness.hpp"
#include "since.hpp"
#include "waits.hpp"
#include "work_done.hpp"

namespace dagward::engine {
namespace {

RunRecord summed_up(const Run& run) {
  RunRecord record = run.record;
  const TaskRecord* first_failure = nullptr;
  bool cut_short = false;
  for (const TaskProgress& task : run.tasks) {
    const TaskRecord& each = task.record;
    if (!each.is_listed()) continue;
    cut_short = cut_short || each.state == TaskState::Cancelled;
    if (!counts_as_failure(run.spec(each.index), each)) continue;
    if (first_failure == nullptr || (!first_failure->reason && each.reason)) first_failure = &each;
  }
  if (first_failure != nullptr) {
    record.state = RunState::Failed;
    record.reason = first_failure->reason;
    record.cause = fmt::format("{}: {}", first_failure->id, first_failure->cause);
  } else if (record.halt == Halt::Timeout && cut_short) {
    record.state = RunState::Failed;
    record.reason = Reason::RunTimeout;
    record.cause = run_timeout_cause(*run.definition);
  } else if (cut_short || record.halt >= Halt::Cancel) {
    record.state = RunState::Cancelled;
  } else {
    record.state = has_done_nothing(run) ? RunState::Skipped : RunState::Success;
  }
  return record;
}

/// Null unless the run is part of a backfill that has not ended.
Backfill* backfill_of(const Run& run) {
  const auto found = run.dag->backfills.find(run.record.backfill.value_or(0));
  return found == run.dag->backfills.end() ? nullptr : &found->second;
}

void activate(State& state, Run& run) {
  run.dag->running.insert(run.record.id);
  if (run.uses_cursors) ++run.dag->cursor_holders;
  if (run.record.beside_gate) ++run.dag->runs_beside_gate;
  if (run.record.deadline && !run.record.halt) state.deadlines.set(run.record.id, run.record.deadline->steady);
  take_up_tasks(state, run);
}

}  // namespace

void add_run(State& state, StoredRun stored) {
  invariant(stored.tasks.size() >= stored.definition->tasks.size(), "a run has a record for each task");
  Run& run = state.runs[stored.record.id];
  run.record = std::move(stored.record);
  run.definition = std::move(stored.definition);
  run.dag = &state.dags.at(run.record.dag);
  run.uses_cursors = !run.record.backfill && has_cursors(*run.definition);
  for (TaskRecord& record : std::exchange(stored.tasks, {})) run.tasks.push_back({.record = std::move(record)});
  for (AttemptRecord& attempt : stored.attempts) {
    auto& live = run.tasks[attempt.task].attempt;
    if (attempt.state == TaskState::Running) live = std::make_unique<AttemptRecord>(std::move(attempt));
  }
  gather_groups(run);
  if (Backfill* backfill = backfill_of(run)) backfill->runs.insert(run.record.id);
  state.to_admit.insert(run.record.dag);
  if (run.record.state == RunState::Queued) {
    run.dag->queued.push_back(run.record.id);
  } else {
    activate(state, run);
  }
}

StoredRun remove_run(State& state, RunId id) {
  Run run = std::move(state.runs.extract(id).mapped());
  DagState& dag = *run.dag;
  if (dag.running.erase(id) == 0) {
    std::erase(dag.queued, id);
  } else {
    dag.cursor_holders -= run.uses_cursors ? 1 : 0;
    dag.runs_beside_gate -= run.record.beside_gate ? 1 : 0;
  }
  if (Backfill* backfill = backfill_of(run)) backfill->runs.erase(id);
  state.deadlines.clear(id);
  state.to_admit.insert(dag.record.id);

  StoredRun stored{.record = run.record, .definition = run.definition};
  for (auto& [task, group] : run.groups) group.held.clear();
  for (TaskProgress& task : run.tasks) {
    const TaskIndex index = task.record.index;
    if (!has_ended(task.record.state)) withdraw(state, run, index);
    if (!task.attempt) continue;
    vacate_worker(state, run, index);
    state.paces.clear(run.key(index));
    stored.attempts.push_back(std::move(*task.attempt));
  }
  stored.tasks.reserve(run.tasks.size());
  for (TaskProgress& task : run.tasks) stored.tasks.push_back(std::move(task.record));
  return stored;
}

void start_run(State& state, Run& run) {
  RunRecord& record = run.record;
  auto& queued = run.dag->queued;
  queued.erase(std::ranges::find(queued, record.id));
  record.state = RunState::Running;
  if (!record.halt) {
    record.started_at = state.now.wall;
    record.deadline = state.now + run.definition->timeout;
    state.ledger.note(Notice::Level::Info,
                      fmt::format("run {} of {}: started ({})", record.id, record.dag, name_of(record.trigger)));
  }
  state.ledger.save(record);
  activate(state, run);
}

void end_run(State& state, Run& run) {
  RunRecord record = summed_up(run);
  pass_span(state, run);
  StoredRun ended = remove_run(state, record.id);
  ended.record = std::move(record);
  close_run(state, std::move(ended));
}

void close_run(State& state, StoredRun run) {
  RunRecord& record = run.record;
  DagState& dag = state.dags.at(record.dag);
  hold_back_cursors(state, dag, run);
  forget_approvals(state, run);
  record.ended_at = state.now.wall;
  record.deadline.reset();
  const bool failed = record.state == RunState::Failed;
  state.ledger.note(failed ? Notice::Level::Error : Notice::Level::Info,
                    fmt::format("run {} of {}: {}{}{}", record.id, record.dag, name_of(record.state),
                                failed ? ": " : "", record.cause));
  state.ledger.effects().tally.runs.emplace_back(record.dag, record.state);
  report_ending(state, run);
  state.ledger.save(record);
}

}  // namespace dagward::engine
