#include "progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cursors.hpp"
#include "dagward/model/invariant.hpp"
#include "failures.hpp"

namespace dagward::engine {
namespace {

/// What a task becomes without running, once its needs have ended; nothing if it should run.
std::optional<TaskState> verdict(const Run& run, TaskIndex task) {
  bool failed = false;
  bool cancelled = false;
  bool skipped = false;
  const Task& spec = run.spec(task);
  for (const TaskIndex need : spec.needs) {
    const TaskRecord& record = run.tasks[need].record;
    failed = failed || counts_as_failure(run.spec(need), record);
    cancelled = cancelled || record.state == TaskState::Cancelled;
    skipped = skipped || record.state == TaskState::Skipped;
  }
  if (spec.when == When::Failure && !failed) return cancelled ? TaskState::Cancelled : TaskState::Skipped;
  if (spec.when == When::Success || spec.when == When::NoFailure) {
    if (failed) return TaskState::UpstreamFailed;
    if (cancelled) return TaskState::Cancelled;
    if (skipped && spec.when == When::Success) return TaskState::Skipped;
  }
  if (run.record.halt && !survives_halt(run, task)) return TaskState::Cancelled;
  return std::nullopt;
}

/// Derives what an ended task passes on to those that follow it.
void trace_origins(Run& run, TaskIndex task) {
  TaskProgress& progress = run.tasks[task];
  const Task& spec = run.spec(task);
  const auto any_need = [&](bool TaskProgress::* flag) {
    return std::ranges::any_of(spec.needs, [&](TaskIndex need) { return run.tasks[need].*flag; });
  };
  const bool passed_over =
      progress.record.state == TaskState::Skipped && progress.record.attempts == progress.record.earlier_attempts;
  progress.unneeded = passed_over && (spec.when == When::Failure || any_need(&TaskProgress::unneeded));
  progress.after_failure = counts_as_failure(spec, progress.record) || any_need(&TaskProgress::after_failure);
}

RunRecord summed_up(const Run& run) {
  RunRecord record = run.record;
  const TaskRecord* first_failure = nullptr;
  bool cut_short = false;
  for (TaskIndex task = 0; task < run.tasks.size(); ++task) {
    const TaskRecord& each = run.tasks[task].record;
    cut_short = cut_short || each.state == TaskState::Cancelled;
    if (!counts_as_failure(run.spec(task), each)) continue;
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
  } else {
    record.state = cut_short || record.halt >= Halt::Cancel ? RunState::Cancelled : RunState::Success;
  }
  return record;
}

void end_run(State& state, Run& run) {
  RunRecord record = summed_up(run);
  StoredRun ended = remove_run(state, record.id);
  ended.record = std::move(record);
  close_run(state, std::move(ended));
}

void close_task(State& state, Run& run, TaskIndex task, TaskState final_state, std::vector<TaskIndex>& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  invariant(!has_ended(record.state), "a task ends once");
  record.state = final_state;
  record.retry_at.reset();
  if (final_state == TaskState::Failed && counts_as_failure(run.spec(task), record)) note_doom(state, run, task);
  trace_origins(run, task);
  settle_cursors(state, run, task);
  state.ledger.save(record);
  --run.open_tasks;
  for (const TaskIndex next : run.successors[task]) {
    if (--run.tasks[next].open_needs == 0) unblocked.push_back(next);
  }
}

/// A list rather than recursion, since a skip can run down a chain of 100,000 tasks.
void advance(State& state, Run& run, std::vector<TaskIndex> unblocked) {
  while (!unblocked.empty()) {
    const TaskIndex task = unblocked.back();
    unblocked.pop_back();
    if (const auto final_state = verdict(run, task)) {
      close_task(state, run, task, *final_state, unblocked);
    } else {
      make_ready(state, run, task);
    }
  }
  if (run.open_tasks == 0) end_run(state, run);
}

void activate(State& state, Run& run) {
  run.dag->running.insert(run.record.id);
  if (run.uses_cursors) ++run.dag->cursor_holders;
  if (run.record.deadline && !run.record.halt) state.deadlines.set(run.record.id, run.record.deadline->steady);
  run.successors = successors_of(*run.definition);
  const std::vector<TaskIndex> order = needs_first(*run.definition, run.successors);
  std::vector<TaskIndex> unblocked;
  for (const TaskIndex task : order) {
    TaskProgress& progress = run.tasks[task];
    if (has_ended(progress.record.state)) {
      trace_origins(run, task);
      continue;
    }
    ++run.open_tasks;
    for (const TaskIndex next : run.successors[task]) ++run.tasks[next].open_needs;
    if (progress.attempt) {
      state.dispatcher.add_running(run.dag->share, run.spec(task).memory);
      progress.began = state.now.steady - std::max(state.now.wall - progress.attempt->started_at, Duration());
      state.paces.set(run.key(task), state.now.steady);
    } else if (progress.record.retry_at) {
      state.retries.set(run.key(task), progress.record.retry_at->steady);
    } else if (progress.open_needs == 0) {
      unblocked.push_back(task);
    }
  }
  count_unproven_successors(state, run, order);
  advance(state, run, std::move(unblocked));
}

}  // namespace

bool counts_as_failure(const Task& spec, const TaskRecord& record) {
  if (record.state == TaskState::Failed) return !spec.allow_failure || record.reason == Reason::RunTimeout;
  return record.state == TaskState::UpstreamFailed;
}

bool survives_halt(const Run& run, TaskIndex task) {
  return run.spec(task).when == When::Always && run.record.halt != Halt::Force;
}

void add_run(State& state, StoredRun stored) {
  invariant(stored.tasks.size() == stored.definition->tasks.size(), "a run has a record for each task");
  Run& run = state.runs[stored.record.id];
  run.record = std::move(stored.record);
  run.definition = std::move(stored.definition);
  run.dag = &state.dags.at(run.record.dag);
  run.uses_cursors =
      std::ranges::any_of(run.definition->tasks, [](const Task& task) { return task.cursor.has_value(); });
  run.tasks.reserve(stored.tasks.size());
  for (TaskRecord& record : stored.tasks) run.tasks.push_back({.record = std::move(record)});
  for (AttemptRecord& attempt : stored.attempts) {
    auto& live = run.tasks[attempt.task].attempt;
    if (attempt.state == TaskState::Running) live = std::make_unique<AttemptRecord>(std::move(attempt));
  }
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
  } else if (run.uses_cursors) {
    --dag.cursor_holders;
  }
  state.deadlines.clear(id);
  state.to_admit.insert(dag.record.id);

  StoredRun stored{.record = run.record, .definition = run.definition};
  stored.tasks.reserve(run.tasks.size());
  for (TaskProgress& task : run.tasks) {
    const TaskIndex index = task.record.index;
    if (task.attempt) {
      state.dispatcher.remove_running(dag.share, run.spec(index).memory);
      state.paces.clear(run.key(index));
      stored.attempts.push_back(std::move(*task.attempt));
    } else if (!has_ended(task.record.state)) {
      state.dispatcher.remove_ready(dag.share, run.key(index));
      state.retries.clear(run.key(index));
    }
    stored.tasks.push_back(std::move(task.record));
  }
  return stored;
}

void close_run(State& state, StoredRun run) {
  RunRecord& record = run.record;
  DagState& dag = state.dags.at(record.dag);
  hold_back_cursors(state, dag, run);
  record.ended_at = state.now.wall;
  record.deadline.reset();
  if (record.state == RunState::Success && record.trigger == Trigger::Schedule &&
      dag.record.since < record.interval_end) {
    dag.record.since = record.interval_end;
    state.ledger.save(dag.record);
  }
  const bool failed = record.state == RunState::Failed;
  state.ledger.note(failed ? Notice::Level::Error : Notice::Level::Info,
                    fmt::format("run {} of {}: {}{}{}", record.id, record.dag, name_of(record.state),
                                failed ? ": " : "", record.cause));
  report_ending(state, run);
  state.ledger.save(record);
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

void halt_run(State& state, Run& run, Halt halt) {
  if (run.record.state == RunState::Queued) {
    // Nothing has run, so there is nothing for a `when: always` task to clean up.
    run.record.halt = Halt::Force;
    start_run(state, run);
    return;
  }
  if (run.record.halt && halt != Halt::Force) return;
  run.record.halt = halt;
  state.ledger.save(run.record);
  state.deadlines.clear(run.record.id);

  std::vector<TaskIndex> given_up;
  for (TaskIndex task = 0; task < run.tasks.size(); ++task) {
    const TaskProgress& progress = run.tasks[task];
    if (has_ended(progress.record.state) || progress.open_needs > 0 || survives_halt(run, task)) continue;
    if (progress.attempt) {
      state.ledger.effects().stops.push_back(progress.attempt->key());
    } else {
      given_up.push_back(task);
    }
  }
  std::vector<TaskIndex> unblocked;
  for (const TaskIndex task : given_up) {
    state.dispatcher.remove_ready(run.dag->share, run.key(task));
    state.retries.clear(run.key(task));
    TaskRecord& record = run.tasks[task].record;
    const bool fails = halt == Halt::Timeout && record.attempts > record.earlier_attempts;
    record.reason = fails ? std::optional(Reason::RunTimeout) : std::nullopt;
    record.cause =
        fails ? fmt::format("{}; the last attempt: {}", run_timeout_cause(*run.definition), record.cause) : "";
    close_task(state, run, task, fails ? TaskState::Failed : TaskState::Cancelled, unblocked);
  }
  advance(state, run, std::move(unblocked));
}

void make_ready(State& state, Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.state == TaskState::Waiting) {
    record.state = TaskState::Pending;
    record.retry_at.reset();
    state.ledger.save(record);
  }
  state.dispatcher.add_ready(run.dag->share, run.key(task), run.spec(task).memory);
}

void end_task(State& state, Run& run, TaskIndex task, TaskState final_state) {
  std::vector<TaskIndex> unblocked;
  close_task(state, run, task, final_state, unblocked);
  advance(state, run, std::move(unblocked));
}

}  // namespace dagward::engine
