#include "progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "cursors.hpp"
#include "dagward/model/invariant.hpp"
#include "failures.hpp"
#include "fanout.hpp"
#include "frozen.hpp"
#include "readiness.hpp"
#include "runs.hpp"
#include "waits.hpp"
#include "work_done.hpp"

namespace dagward::engine {
namespace {

/// Tasks whose needs have ended, or whose last instance has. A list rather than recursion, since a skip can run down a
/// chain of 100,000 tasks.
using Unblocked = std::vector<TaskIndex>;

/// What a task becomes without running, once its needs have ended; nothing if it should run.
std::optional<TaskState> verdict(const Run& run, TaskIndex task) {
  bool failed = false;
  bool skipped = false;
  const bool cancelled = run.tasks[task].follows_cancel;
  const Task& spec = run.spec(task);
  for (const TaskIndex need : spec.needs) {
    const TaskRecord& record = run.tasks[need].record;
    failed = failed || counts_as_failure(run.spec(need), record);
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

void close_task(State& state, Run& run, TaskIndex task, TaskState final_state, Unblocked& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  invariant(!has_ended(record.state), "a task ends once");
  record.state = final_state;
  record.retry_at.reset();
  if (std::exchange(record.wait_until, std::nullopt)) state.waits.clear(run.key(task));
  if (std::exchange(record.waits_for, std::nullopt) == Wait::Approval) mind_approval(state, run, task);
  if (final_state == TaskState::Failed && record.is_listed() && counts_as_failure(run.spec(task), record))
    note_doom(state, run, task);
  if (!record.part_of) look_at_ending(run, task);
  settle_cursors(state, run, task);
  state.ledger.save(record);
  if (record.part_of) {
    if (--run.groups.at(*record.part_of).open == 0) unblocked.push_back(*record.part_of);
    return;
  }
  if (record.instances > 0) note_task_change(state, *run.dag, run.spec(task), true);
  --run.open_tasks;
  for (const TaskIndex next : run.successors[task]) {
    if (--run.tasks[next].open_needs == 0) unblocked.push_back(next);
  }
}

/// For a plain task or an instance.
void give_turn(State& state, Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked) {
  const TaskProgress& progress = run.tasks[task];
  if (has_ended(progress.record.state) || progress.attempt || progress.record.state == TaskState::Waiting) return;
  if (final_state) return close_task(state, run, task, *final_state, unblocked);
  if (!lacks_approval(run.spec(task), progress.record)) return make_ready(state, run, task);
  if (!ask_for_approval(state, run, task)) close_task(state, run, task, TaskState::Failed, unblocked);
}

void fan_out(State& state, Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  if (record.instances > 0 && run.groups.at(task).open == 0)
    return close_task(state, run, task, sum_up_instances(run, task), unblocked);
  if (!final_state && !std::exchange(record.opened, true)) {
    const bool is_made_now = record.instances == 0 && is_made_at_run_time(run.spec(task));
    if (auto problem = is_made_now ? make_instances(state, run, task) : std::nullopt) {
      record.reason = Reason::StartError;
      record.cause = std::move(*problem);
      final_state = TaskState::Failed;
    }
    state.ledger.save(record);
  }
  if (record.instances == 0) return close_task(state, run, task, final_state.value_or(TaskState::Skipped), unblocked);
  for (const TaskIndex instance : run.groups.at(task).instances)
    give_turn(state, run, instance, final_state, unblocked);
}

void advance(State& state, Run& run, Unblocked unblocked) {
  while (!unblocked.empty()) {
    const TaskIndex task = unblocked.back();
    unblocked.pop_back();
    look_at_needs(run, task);
    (run.spec(task).fans_out() ? fan_out : give_turn)(state, run, task, verdict(run, task), unblocked);
  }
  if (run.open_tasks == 0) end_run(state, run);
}

/// Sets again the timers and counts of a task that was running or waiting before this engine had its run.
void take_up(State& state, Run& run, TaskIndex task) {
  TaskProgress& progress = run.tasks[task];
  const TaskRecord& record = progress.record;
  if (progress.attempt) {
    occupy_worker(state, run, task);
    progress.began = state.now.steady - std::max(state.now.wall - progress.attempt->started_at, Duration());
    state.paces.set(run.key(task), state.now.steady);
  }
  if (record.retry_at) state.retries.set(run.key(task), record.retry_at->steady);
  if (record.wait_until) state.waits.set(run.key(task), record.wait_until->steady);
  if (record.waits_for == Wait::Approval) mind_approval(state, run, task);
}

void give_up(State& state, Run& run, TaskIndex task, Unblocked& unblocked) {
  withdraw(state, run, task);
  TaskRecord& record = run.tasks[task].record;
  const bool asks = record.waits_for == Wait::Approval;
  const bool fails = run.record.halt == Halt::Timeout && (asks || record.has_run());
  const std::string last = asks ? "nobody had answered" : "the last attempt: " + record.cause;
  record.reason = fails ? std::optional(Reason::RunTimeout) : std::nullopt;
  record.cause = fails ? fmt::format("{}; {}", run_timeout_cause(*run.definition), last) : "";
  close_task(state, run, task, fails ? TaskState::Failed : TaskState::Cancelled, unblocked);
}

}  // namespace

bool survives_halt(const Run& run, TaskIndex task) {
  return run.spec(task).when == When::Always && run.record.halt != Halt::Force;
}

void take_up_tasks(State& state, Run& run) {
  for (TaskIndex task = 0; task < run.tasks.size(); ++task) take_up(state, run, task);
  run.successors = successors_of(*run.definition);
  const std::vector<TaskIndex> order = needs_first(*run.definition, run.successors);
  Unblocked unblocked;
  for (const TaskIndex task : order) {
    // `mark` may have taken back a question, or have changed what a task's instances come to.
    mind_approval(state, run, task);
    TaskRecord& record = run.tasks[task].record;
    if (!has_ended(record.state) && record.instances > 0 && run.groups.at(task).open == 0) {
      record.state = sum_up_instances(run, task);
      state.ledger.save(record);
    }
    if (has_ended(record.state)) {
      look_at_needs(run, task);
      look_at_ending(run, task);
      continue;
    }
    ++run.open_tasks;
    for (const TaskIndex next : run.successors[task]) ++run.tasks[next].open_needs;
    if (run.tasks[task].open_needs == 0) unblocked.push_back(task);
  }
  count_unproven_successors(state, run, order);
  advance(state, run, std::move(unblocked));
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
  for (const TaskProgress& task : run.tasks) {
    const TaskRecord& record = task.record;
    const bool has_had_no_turn = run.tasks[record.spec()].open_needs > 0;
    if (has_ended(record.state) || record.instances > 0 || has_had_no_turn || survives_halt(run, record.index))
      continue;
    if (task.attempt) {
      state.ledger.effects().stops.push_back(task.attempt->key());
    } else {
      given_up.push_back(record.index);
    }
  }
  Unblocked unblocked;
  for (const TaskIndex task : given_up) give_up(state, run, task, unblocked);
  advance(state, run, std::move(unblocked));
}

void end_task(State& state, Run& run, TaskIndex task, TaskState final_state) {
  Unblocked unblocked;
  close_task(state, run, task, final_state, unblocked);
  advance(state, run, std::move(unblocked));
}

}  // namespace dagward::engine
