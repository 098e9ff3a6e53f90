#include "attempts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "baselines.hpp"
#include "cursors.hpp"
#include "dagward/model/invariant.hpp"
#include "pace.hpp"
#include "progress.hpp"
#include "readiness.hpp"
#include "runs.hpp"
#include "values.hpp"
#include "waits.hpp"

namespace dagward::engine {
namespace {

Run* run_of_live_attempt(State& state, AttemptKey key) {
  const auto found = state.runs.find(key.run);
  if (found == state.runs.end() || key.task >= found->second.tasks.size()) return nullptr;
  const auto& attempt = found->second.tasks[key.task].attempt;
  return attempt && attempt->number == key.number ? &found->second : nullptr;
}

bool exits_with(const AttemptRecord& attempt, const std::vector<int>& codes) {
  return std::ranges::binary_search(codes, attempt.exit_code.value_or(0));
}

void classify(const Run& run, const Outcome& outcome, AttemptRecord& attempt) {
  attempt.reason = outcome.reason;
  attempt.cause = outcome.cause;
  if (outcome.stopped && run.record.halt < Halt::Cancel)
    attempt.reason = run.record.halt ? Reason::RunTimeout : Reason::Lost;
  if (attempt.reason == Reason::RunTimeout) attempt.cause = run_timeout_cause(*run.definition);
  // The worker knows only what was left of a poll's time.
  if (const Task& spec = run.spec(attempt.task); spec.poll && attempt.reason == Reason::Timeout)
    attempt.cause = fmt::format("it was not ready within its timeout of {}", format_duration(spec.timeout));
  if (!attempt.reason && !outcome.stopped) {
    if (auto unmet = unmet_expectation(run, attempt.task, outcome.outputs)) {
      attempt.reason = Reason::Expectation;
      attempt.cause =
          outcome.cause.empty() ? std::move(*unmet) : fmt::format("{}; it logged: {}", *unmet, outcome.cause);
    }
  }
  attempt.state = attempt.reason ? TaskState::Failed : outcome.stopped ? TaskState::Cancelled : TaskState::Success;
  if (attempt.reason == Reason::Exit && exits_with(attempt, run.spec(attempt.task).skip_exit_codes))
    attempt.state = TaskState::Skipped;
  if (attempt.state != TaskState::Failed) {
    attempt.reason.reset();
    attempt.cause.clear();
  }
}

AttemptRecord close_attempt(State& state, Run& run, const Outcome& outcome) {
  const TaskIndex task = outcome.key.task;
  AttemptRecord attempt = std::move(*std::exchange(run.tasks[task].attempt, nullptr));
  attempt.exit_code = outcome.exit_code;
  attempt.signal = outcome.signal;
  attempt.started_at = outcome.started_at.value_or(attempt.started_at);
  attempt.ended_at = outcome.ended_at.value_or(state.now.wall);
  attempt.peak_memory = outcome.peak_memory;
  attempt.cpu_time = outcome.cpu_time;
  attempt.log_size = outcome.log_size;
  if (!outcome.image_digest.empty()) attempt.image_digest = outcome.image_digest;
  attempt.boot.clear();
  attempt.pace.reset();
  classify(run, outcome, attempt);
  state.paces.clear(run.key(task));
  forget_pace(state, run, attempt);
  state.ledger.save(attempt);
  state.ledger.effects().tally.attempts.emplace_back(run.record.dag, run.spec(task).id, attempt.state);
  if (attempt.state == TaskState::Success || attempt.reason == Reason::Expectation)
    note_readings(state, run, task, outcome.outputs);
  vacate_worker(state, run, task);
  return attempt;
}

/// Up to a tenth longer, so that tasks that failed together do not all come back together.
Duration jittered_delay(State& state, const Task& spec, int failures) {
  const Duration delay = retry_delay_after(spec, failures);
  const auto spread = static_cast<std::uint64_t>(delay.count() / 10 + 1);
  return std::min(delay + Duration(state.random() % spread), spec.max_retry_delay);
}

bool is_fatal(const Task& spec, const AttemptRecord& attempt) {
  // The code with which a task answers SIGTERM says nothing about another try.
  const bool chose_its_code =
      attempt.reason == Reason::Exit || attempt.reason == Reason::LogMatch || attempt.reason == Reason::BadOutput;
  if (attempt.reason == Reason::RunTimeout || (chose_its_code && exits_with(attempt, spec.fatal_exit_codes)))
    return true;
  // A probe that cannot be run will not come right by waiting.
  return spec.poll && (attempt.reason == Reason::Timeout || (chose_its_code && exits_with(attempt, {126, 127})));
}

void try_again(State& state, Run& run, TaskIndex task, Wait kind, Duration delay) {
  TaskRecord& record = run.tasks[task].record;
  record.state = TaskState::Waiting;
  record.waits_for = kind;
  record.retry_at = state.now + delay;
  state.retries.set(run.key(task), record.retry_at->steady);
  // It may have come and gone while the attempt ran.
  if (record.wait_until) state.waits.set(run.key(task), record.wait_until->steady);
  state.ledger.save(record);
}

void fail_or_retry(State& state, Run& run, const AttemptRecord& attempt) {
  const TaskIndex task = attempt.task;
  const Task& spec = run.spec(task);
  TaskRecord& record = run.tasks[task].record;
  const bool says_not_yet = spec.poll && attempt.reason == Reason::Exit && !is_fatal(spec, attempt);
  if (says_not_yet) ++record.polls;
  const int failures = record.attempts - record.earlier_attempts - record.polls;
  const bool may_retry = says_not_yet || (failures <= spec.retries && !is_fatal(spec, attempt));
  const bool halted = run.record.halt && !survives_halt(run, task);
  if (halted && run.record.halt != Halt::Timeout && (may_retry || attempt.reason == Reason::Lost)) {
    record.reason.reset();
    record.cause.clear();
    end_task(state, run, task, TaskState::Cancelled);
    return;
  }
  const std::string failure = fmt::format("run {} of {}: {} failed on attempt {}: {}", run.record.id, run.record.dag,
                                          record.id, attempt.number, attempt.cause);
  if (halted || !may_retry) {
    state.ledger.note(Notice::Level::Warning, failure);
    end_task(state, run, task, TaskState::Failed);
    return;
  }
  if (says_not_yet) return try_again(state, run, task, Wait::Poll, *spec.poll);
  const Duration delay = jittered_delay(state, spec, failures);
  try_again(state, run, task, Wait::Retry, delay);
  state.ledger.note(Notice::Level::Warning, fmt::format("{} (next try in {})", failure, format_duration(delay)));
}

}  // namespace

void start_attempt(State& state, Run& run, TaskIndex task) {
  TaskProgress& progress = run.tasks[task];
  TaskRecord& record = progress.record;
  invariant(record.state == TaskState::Pending && run.tasks[record.spec()].open_needs == 0 && !progress.attempt,
            "only a ready task starts");
  record.state = TaskState::Running;
  record.reason.reset();
  record.cause.clear();
  record.excerpt.clear();
  record.outputs.clear();
  read_cursor(run, task);
  begin_poll(state, run, task);
  progress.attempt = std::make_unique<AttemptRecord>(AttemptRecord{.run = record.run,
                                                                   .task = task,
                                                                   .number = ++record.attempts,
                                                                   .started_at = state.now.wall,
                                                                   .boot = state.ledger.boot()});
  state.dispatcher.add_running(run.dag->share, demand_of(run, task));
  state.ledger.save(record);
  state.ledger.save(*progress.attempt);
  const SteadyTime ready_at = std::exchange(progress.began, state.now.steady);
  judge_pace(state, run, task);
  state.ledger.effects().launches.emplace_back(launch_of(state, run, task)).ready_at = ready_at;
}

void abandon_run(State& state, Run& run, const std::string& cause) {
  for (const TaskProgress& task : run.tasks) {
    if (task.attempt) forget_pace(state, run, *task.attempt);
  }
  StoredRun stored = remove_run(state, run.record.id);
  for (AttemptRecord& attempt : stored.attempts) {
    attempt.state = TaskState::Failed;
    attempt.reason = Reason::Lost;
    attempt.cause = cause;
    attempt.ended_at = state.now.wall;
    attempt.boot.clear();
    state.ledger.save(attempt);
  }
  for (TaskRecord& task : stored.tasks) {
    if (has_ended(task.state)) continue;
    const bool ran = task.state != TaskState::Pending;
    task.state = ran ? TaskState::Failed : TaskState::Cancelled;
    task.reason = ran ? std::optional(Reason::Lost) : std::nullopt;
    task.cause = ran ? cause : "";
    task.retry_at.reset();
    task.waits_for.reset();
    task.wait_until.reset();
    state.ledger.save(task);
  }
  stored.record.state = RunState::Failed;
  stored.record.reason = Reason::Lost;
  stored.record.cause = cause;
  close_run(state, std::move(stored));
}

void record_report(State& state, const Report& report) {
  Run* run = run_of_live_attempt(state, report.key);
  if (run == nullptr) return;
  AttemptRecord& attempt = *run->tasks[report.key.task].attempt;
  if (report.number <= attempt.reports) return;
  attempt.reports = report.number;
  if (report.progress) note_progress(state.now, attempt, *report.progress);
  judge_pace(state, *run, report.key.task);
  state.ledger.save(attempt);
  TaskRecord& record = run->tasks[report.key.task].record;
  if (report.progress) record.outputs["progress"] = *report.progress;
  if (report.checkpoint) {
    record.outputs["checkpoint"] = *report.checkpoint;
    write_checkpoint(state, *run, report.key.task, *report.checkpoint);
  }
  state.ledger.save(record);
}

void record_outcome(State& state, const Outcome& outcome) {
  state.ledger.effects().settled.push_back(outcome.key);
  Run* run = run_of_live_attempt(state, outcome.key);
  if (run == nullptr) return;
  const TaskIndex task = outcome.key.task;
  // The worker watches the run's deadline too, and may have been first.
  if (outcome.reason == Reason::RunTimeout) halt_run(state, *run, Halt::Timeout);

  const AttemptRecord attempt = close_attempt(state, *run, outcome);
  TaskRecord& record = run->tasks[task].record;
  record.reason = attempt.reason;
  record.cause = attempt.cause;
  // A lost attempt knows less than its reports have told.
  if (attempt.reason != Reason::Lost || !outcome.outputs.empty()) record.outputs = outcome.outputs;
  record.excerpt = attempt.state == TaskState::Failed ? outcome.excerpt : "";
  record.exit_code = attempt.reason == Reason::Exit ? attempt.exit_code : std::nullopt;
  record.said_no_error = outcome.said_no_error;
  // Only a worker that saw the process exit has looked at the folder.
  if (outcome.exit_code) record.left_files = !outcome.run_dir_is_empty;
  if (attempt.reason == Reason::Expectation || attempt.reason == Reason::LogMatch) {
    roll_back_checkpoints(state, *run, task);
  } else if (const auto checkpoint = outcome.outputs.find("checkpoint"); checkpoint != outcome.outputs.end()) {
    write_checkpoint(state, *run, task, checkpoint->second);
  }
  if (attempt.state == TaskState::Success) learn_from_success(state, *run, attempt);
  if (attempt.state == TaskState::Failed) {
    fail_or_retry(state, *run, attempt);
  } else {
    end_task(state, *run, task, attempt.state);
  }
}

}  // namespace dagward::engine
