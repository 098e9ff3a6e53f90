#include "engine/run/attempt_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/invariant.hpp"
#include "dagward/model/text.hpp"
#include "engine/cursors/expectations.hpp"
#include "engine/graph/progress_rate.hpp"
#include "engine/graph/work_done.hpp"
#include "engine/run/launch.hpp"

namespace dagward::engine {
namespace {

/// An attempt's outputs are kept only for people to read, since references use those of its task.
constexpr std::size_t kLongestKeptOutput = 2 * kKiB;

bool exits_with(const AttemptRecord& attempt, const std::vector<int>& codes) {
  return std::ranges::binary_search(codes, attempt.exit_code.value_or(0));
}

/// Whether no further attempt can mend this failure.
bool is_fatal(const Task& spec, const AttemptRecord& attempt) {
  // The code with which a task answers SIGTERM says nothing about another try.
  const bool chose_its_code =
      attempt.reason == Reason::Exit || attempt.reason == Reason::LogMatch || attempt.reason == Reason::BadOutput;
  if (attempt.reason == Reason::RunTimeout || (chose_its_code && exits_with(attempt, spec.extras->fatal_exit_codes)))
    return true;
  // The codes 126 and 127 mean that the command cannot be run, which no further poll will mend.
  return spec.poll && (attempt.reason == Reason::Timeout || (chose_its_code && exits_with(attempt, {126, 127})));
}

void note_run_folder(Run& run, TaskIndex task, const Outcome& outcome) {
  // A pod never sees the folder on the machine.
  if (run.spec(task).extras->kubernetes) return;
  TaskRecord& record = run.tasks[task].record;
  // Nobody has looked at the folder after a lost attempt, so a clean-up may have removed anything.
  const bool may_have_removed = outcome.reason == Reason::Lost && is_cleanup(run, task);
  record.removed_files = record.removed_files || outcome.removed_files || may_have_removed;
  // Only a worker that saw the process exit has looked at the folder.
  if (!outcome.exit_code) return;
  record.left_files = outcome.run_dir_is_empty ? LeftFiles::None : LeftFiles::Present;
  // No task builds on what a failed attempt has left.
  if (outcome.run_dir_is_empty || !outcome.reason) run.has_files = !outcome.run_dir_is_empty;
}

}  // namespace

// Sets the attempt's state, reason and cause, from what the worker saw and from the task's keys.
void AttemptTracker::judge(const Run& run, const Outcome& outcome, AttemptRecord& attempt) const {
  const Task& spec = run.spec(attempt.task);
  attempt.reason = outcome.reason;
  attempt.cause = outcome.cause;
  if (outcome.stopped && run.record.halt < Halt::Cancel)
    attempt.reason = run.record.halt ? Reason::RunTimeout : Reason::Lost;
  if (attempt.reason == Reason::RunTimeout) attempt.cause = run_timeout_cause(*run.definition);
  // The worker was given only what was left of a poll's time, so its own words would name the wrong timeout.
  if (spec.poll && attempt.reason == Reason::Timeout)
    attempt.cause = fmt::format("it was not ready within its timeout of {}", format_duration(spec.timeout));
  if (!attempt.reason && !outcome.stopped) {
    const Baseline* baseline = baselines_.find(run.record, run.tasks[attempt.task].record.id);
    if (auto unmet = unmet_expectation(spec, outcome.outputs, baseline)) {
      attempt.reason = Reason::Expectation;
      attempt.cause =
          outcome.cause.empty() ? std::move(*unmet) : fmt::format("{}; it logged: {}", *unmet, outcome.cause);
    }
  }
  attempt.state = attempt.reason ? TaskState::Failed : outcome.stopped ? TaskState::Cancelled : TaskState::Success;
  if (attempt.reason == Reason::Exit && exits_with(attempt, spec.extras->skip_exit_codes))
    attempt.state = TaskState::Skipped;
  if (attempt.state != TaskState::Failed) {
    attempt.reason.reset();
    attempt.cause.clear();
  }
  attempt.says_not_yet = spec.poll && attempt.reason == Reason::Exit && !is_fatal(spec, attempt);
}

AttemptRecord AttemptTracker::close(Run& run, const Outcome& outcome) {
  const TaskIndex task = outcome.key.task;
  AttemptRecord attempt = std::move(*std::exchange(run.tasks[task].attempt, nullptr));
  attempt.exit_code = outcome.exit_code;
  attempt.signal = outcome.signal;
  attempt.started_at = outcome.started_at.value_or(attempt.started_at);
  attempt.ended_at = outcome.ended_at.value_or(context_.now.wall);
  attempt.peak_memory = outcome.peak_memory;
  attempt.cpu_time = outcome.cpu_time;
  attempt.log_size = outcome.log_size;
  if (!outcome.image_digest.empty()) attempt.image_digest = outcome.image_digest;
  attempt.boot.clear();
  attempt.pace.reset();
  attempt.obstacle.clear();
  judge(run, outcome, attempt);
  Variables& outputs = run.tasks[task].record.outputs;
  // The outcome of a lost attempt may have no outputs, and those from its reports are better than none.
  if (attempt.reason != Reason::Lost || !outcome.outputs.empty()) outputs = outcome.outputs;
  for (const auto& [name, value] : outputs) attempt.outputs.emplace(name, storable(value, kLongestKeptOutput));
  const Duration took = *attempt.ended_at - attempt.started_at;
  context_.emit(AttemptEnded{run.record.dag, run.tasks[task].record.id, run.key(task), attempt.state, took});
  context_.batch.save(attempt);
  context_.batch.effects().tally.attempts.emplace_back(run.record.dag, run.spec(task).id, attempt.state, took);
  if (attempt.state == TaskState::Success || attempt.reason == Reason::Expectation)
    note_readings(run, task, outcome.outputs);
  queue_.note_end(run, task);
  return attempt;
}

// The delay is up to a tenth longer than asked for, so that tasks that failed together do not all come back together.
Duration AttemptTracker::jittered_delay(const Task& spec, int failures) {
  const Duration delay = retry_delay_after(spec, failures);
  const auto spread = static_cast<std::uint64_t>(delay.count() / 10 + 1);
  return std::min(delay + Duration(context_.random() % spread), spec.max_retry_delay);
}

void AttemptTracker::try_again(Run& run, TaskIndex task, Wait kind, Duration delay) {
  TaskRecord& record = run.tasks[task].record;
  record.state = TaskState::Waiting;
  record.waits_for = kind;
  record.retry_at = context_.now + delay;
  // This sets a poll's timeout again too, which may have come and gone while the attempt ran.
  queue_.set_timers(run, task);
  context_.batch.save(record);
}

void AttemptTracker::fail_or_retry(Run& run, const AttemptRecord& attempt) {
  const TaskIndex task = attempt.task;
  const Task& spec = run.spec(task);
  TaskRecord& record = run.tasks[task].record;
  if (attempt.says_not_yet) ++record.polls;
  const int failures = record.attempts - record.earlier_attempts - record.polls;
  const bool may_retry = attempt.says_not_yet || (failures <= spec.retries && !is_fatal(spec, attempt));
  const bool halted = run.is_halted(task);
  if (halted && run.record.halt != Halt::Timeout && (may_retry || attempt.reason == Reason::Lost)) {
    record.reason.reset();
    record.cause.clear();
    sequencer_.end_task(run, task, TaskState::Cancelled);
    return;
  }
  const std::string failure = fmt::format("run {} of {}: {} failed on attempt {}: {}", run.record.id, run.record.dag,
                                          record.id, attempt.number, attempt.cause);
  if (halted || !may_retry) {
    context_.batch.log(Notice::Level::Warning, failure);
    sequencer_.end_task(run, task, TaskState::Failed);
    return;
  }
  if (attempt.says_not_yet) return try_again(run, task, Wait::Poll, *spec.poll);
  const Duration delay = jittered_delay(spec, failures);
  try_again(run, task, Wait::Retry, delay);
  context_.batch.log(Notice::Level::Warning, fmt::format("{} (next try in {})", failure, format_duration(delay)));
}

void AttemptTracker::start(Run& run, TaskIndex task) {
  ActiveTask& active = run.tasks[task];
  TaskRecord& record = active.record;
  invariant(record.state == TaskState::Pending && run.is_unblocked(task) && !active.attempt,
            "only a ready task starts");
  record.state = TaskState::Running;
  record.reason.reset();
  record.cause.clear();
  record.excerpt.clear();
  record.outputs.clear();
  cursors_.read(run, task);
  if (run.spec(task).poll && !record.wait_until) sequencer_.start_timeout(run, task);
  active.attempt = std::make_unique<AttemptRecord>(AttemptRecord{.run = record.run,
                                                                 .task = task,
                                                                 .number = ++record.attempts,
                                                                 .started_at = context_.now.wall,
                                                                 .boot = context_.batch.boot()});
  queue_.note_start(run, task);
  context_.batch.save(record);
  context_.batch.save(*active.attempt);
  const SteadyTime ready_at = std::exchange(active.began, context_.now.steady);
  context_.emit(AttemptProgressed{run.key(task)});
  context_.batch.effects().launches.emplace_back(launch_of(run, task, context_, cursors_)).ready_at = ready_at;
}

void AttemptTracker::take_report(Run& run, const Report& report) {
  AttemptRecord& attempt = *run.tasks[report.key.task].attempt;
  if (report.number <= attempt.reports) return;
  attempt.reports = report.number;
  if (report.progress) note_progress(context_.now, attempt, *report.progress);
  context_.emit(AttemptProgressed{run.key(report.key.task)});
  context_.batch.save(attempt);
  TaskRecord& record = run.tasks[report.key.task].record;
  if (report.progress) record.outputs["progress"] = *report.progress;
  if (report.checkpoint) {
    record.outputs["checkpoint"] = *report.checkpoint;
    cursors_.write_checkpoint(run, report.key.task, *report.checkpoint);
  }
  context_.batch.save(record);
}

void AttemptTracker::take_placement(Run& run, const Placement& placement) {
  ActiveTask& active = run.tasks[placement.key.task];
  AttemptRecord& attempt = *active.attempt;
  const bool is_new_pod = placement.pod && !attempt.pod;
  if (is_new_pod) {
    attempt.pod = placement.pod;
    // The wait for the pod counts neither towards the task's timeout nor towards its usual duration.
    attempt.started_at = context_.now.wall;
    active.began = context_.now.steady;
    context_.emit(AttemptProgressed{run.key(placement.key.task)});
  }
  if (std::exchange(attempt.obstacle, placement.obstacle) != placement.obstacle || is_new_pod)
    context_.batch.save(attempt);
  // Only the stored pod may be given the job.
  if (placement.pod && placement.pod == attempt.pod) context_.batch.effects().placed.push_back(placement.key);
  context_.emit(PodPlaced{run.key(placement.key.task), placement.is_unproved});
}

void AttemptTracker::take_outcome(Run& run, const Outcome& outcome) {
  const TaskIndex task = outcome.key.task;
  const AttemptRecord attempt = close(run, outcome);
  TaskRecord& record = run.tasks[task].record;
  record.reason = attempt.reason;
  record.cause = attempt.cause;
  record.excerpt = attempt.state == TaskState::Failed ? outcome.excerpt : "";
  record.exit_code = attempt.reason == Reason::Exit ? attempt.exit_code : std::nullopt;
  record.cause_is_last_line = outcome.cause_is_last_line;
  note_run_folder(run, task, outcome);
  // After each of these, the work that a checkpoint speaks of may not have been done.
  if (attempt.reason == Reason::Expectation || attempt.reason == Reason::LogMatch ||
      attempt.reason == Reason::Leftover) {
    cursors_.roll_back_checkpoints(run, task);
  } else if (const auto checkpoint = outcome.outputs.find("checkpoint"); checkpoint != outcome.outputs.end()) {
    cursors_.write_checkpoint(run, task, checkpoint->second);
  }
  if (attempt.state == TaskState::Success) {
    baselines_.learn_from_success(run.record, run.spec(task), record, *attempt.ended_at - attempt.started_at);
    context_.emit(AttemptSucceeded{run.key(task), outcome.errors, outcome.has_all_errors});
    if (!run.spec(task).extras->expect.empty()) context_.emit(WatchedValuesChanged{run.key(task)});
  }
  if (attempt.state == TaskState::Failed) {
    fail_or_retry(run, attempt);
  } else {
    sequencer_.end_task(run, task, attempt.state);
  }
}

void AttemptTracker::note_readings(const Run& run, TaskIndex task, const Variables& outputs) {
  if (loads_history(run.record)) return;
  for (const Expectation& expected : run.spec(task).extras->expect) {
    const auto output = outputs.find(expected.output);
    const auto number = output == outputs.end() ? std::nullopt : parse_number(output->second);
    if (!number) continue;
    context_.batch.effects().tally.readings.push_back({run.record.dag, run.spec(task).id,
                                                       label_of_part(part_of_name(run.tasks[task].record.id)),
                                                       expected.output, static_cast<double>(*number)});
  }
}

}  // namespace dagward::engine
