#include "worker/attempt/running_attempt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "dagward/model/text.hpp"
#include "worker/attempt/cause_from_log.hpp"
#include "worker/attempt/judge_exit.hpp"
#include "worker/attempt/last_line.hpp"
#include "worker/files/tree_check.hpp"

namespace dagward::worker {
namespace {

/// A task that ends this soon has had no time to start a container or a service, which would not be its descendant
/// and could go on using its files.
constexpr Duration kLongestAttemptForReuse = 20ms;

constexpr const char* kLogGapLine =
    "[dagward: the container's output was cut off for a while, and this log lacks that part]\n";

/// The pause between two checks grows with the age of what is checked, so that 500 sleeping tasks cost next to nothing.
Duration pause_at_age(Duration age, Duration least, Duration most) { return std::clamp(age / 4, least, most); }

}  // namespace

RunningAttempt::RunningAttempt(Job job, const TaskRuntime& runtime)
    : job_(std::move(job)), runtime_(runtime), log_(job_) {
  outcome_.key = job_.key;
  if (!job_.take_over) return;
  outcome_.image_digest = job_.take_over->image_digest;
  runtime_id_ = job_.take_over->runtime_id;
}

void RunningAttempt::prepare_files(const ScratchFiles& scratch) {
  if (!job_.run_dir.empty()) {
    job_.run_dir = run_dir_.emplace(job_, runtime_.traits().needs_private_folders).path();
    if (job_.account) run_dir_->open_to_all_users();
    job_.env["DAGWARD_RUN_DIR"] = job_.run_dir;
  }
  os::Fd output(os::checked(::fcntl(scratch.output().get(), F_DUPFD_CLOEXEC, 0), "cannot open the task's output file"));
  if (!job_.inputs.empty() && !job_.take_over) job_.env["DAGWARD_INPUTS"] = write_inputs(job_);
  job_.inputs = std::string();
  give_to_task_user(job_, scratch.folder());
  give_to_task_user(job_, output);
  give_to_task_user(job_, log_.pipe().write);
  outputs_.emplace(std::move(output), job_);
  job_.env["DAGWARD_OUTPUT"] = output_path(job_.scratch);
  job_.env.try_emplace("TMPDIR", job_.scratch);
}

void RunningAttempt::start(const ScratchFiles& scratch) {
  note_checkout(job_.tree);
  if (const std::string loss = job_.take_over ? "" : loss_of(job_.tree); !loss.empty()) throw std::runtime_error(loss);
  prepare_files(scratch);
  Instant now = os::now();
  task_ = runtime_.start(job_, log_.pipe().write.get());
  // The wait for the commit is no part of the attempt.
  if (job_.go_socket) now = os::now();
  started_at_ = job_.take_over ? job_.take_over->started_at : now.steady;
  outcome_.started_at = now.wall - (now.steady - started_at_);
  last_progress_at_ = now.steady;
  next_output_read_ = started_at_ + 20ms;
  next_memory_sample_ = started_at_ + 100ms;
}

TaskPhase RunningAttempt::poll_task() {
  TaskSnapshot snapshot = task_->poll();
  outcome_.image_digest = std::move(snapshot.image_digest);
  runtime_id_ = std::move(snapshot.runtime_id);
  is_attaching_ = snapshot.is_attaching;
  if (!snapshot.warning.empty()) warning_ = log_.masker().masked(snapshot.warning);
  main_exit_code_ = snapshot.exit_code;
  if (snapshot.phase == TaskPhase::Running || grace_ends_at_) return snapshot.phase;
  const SteadyTime now = os::now().steady;
  if (snapshot.phase == TaskPhase::LeftoversRunning) {
    leftovers_since_ = now;
    grace_ends_at_ = now + time_for_leftovers(job_);
    next_kill_ = now + kLeastTimeForLeftovers;
  } else {
    next_kill_ = grace_ends_at_.emplace(now);
  }
  return snapshot.phase;
}

void RunningAttempt::stop(std::optional<Reason> reason, std::string cause) {
  // The main process may just have exited by itself, and then it keeps its result. In a shutdown, though, it has had
  // the same SIGTERM as its worker, so its exit code means nothing.
  if (!grace_ends_at_ && reason != Reason::Lost) poll_task();
  const bool was_stopping = std::exchange(is_stopping_, true);
  if (grace_ends_at_) {
    if (!was_stopping) stop_leftovers(reason, std::move(cause));
  } else {
    record_stop(reason, std::move(cause));
    next_kill_ = grace_ends_at_.emplace(os::now().steady + job_.kill_grace);
    task_->terminate();
  }
  if (reason == Reason::Memory) end_grace_now();
}

void RunningAttempt::record_stop(std::optional<Reason> reason, std::string cause) {
  log_before_stop_ = log_.tail();
  log_.stop_matching();
  outcome_.stopped = !reason;
  outcome_.reason = reason;
  outcome_.cause = std::move(cause);
}

/// A task whose main process has exited keeps its own result, unless that is a success and the stop cuts work off.
void RunningAttempt::stop_leftovers(std::optional<Reason> reason, std::string cause) {
  if (!leftovers_since_ || job_.kills_leftovers || os::now().steady >= *grace_ends_at_) return;
  if (!task_->terminate() && reason != Reason::Lost) return;
  if (main_exit_code_ && claims_success(job_, *main_exit_code_)) record_stop(reason, std::move(cause));
}

/// Memory or an output file that is over its limit would otherwise go on growing for all of `kill_grace`.
void RunningAttempt::end_grace_now() {
  if (const SteadyTime now = os::now().steady; now < *grace_ends_at_) next_kill_ = grace_ends_at_.emplace(now);
}

bool RunningAttempt::are_limits_enforced() const {
  return !is_stopping_ && !is_attaching_ && (!grace_ends_at_ || leftovers_since_);
}

void RunningAttempt::check_deadlines(SteadyTime now) {
  if (now >= started_at_ + job_.timeout) {
    stop(Reason::Timeout, fmt::format("it passed its timeout of {}", format_duration(job_.timeout)));
  }
  if (job_.stall_timeout && now >= last_progress_at_ + *job_.stall_timeout) {
    const auto& [progress, checkpoint] = progress_and_checkpoint_;
    const auto& place = progress ? progress : checkpoint;
    stop(Reason::Stalled,
         fmt::format("it {} for {}", place ? "stood still at " + in_quotes(*place) : "reported no progress",
                     format_duration(*job_.stall_timeout)));
  }
  if (job_.run_deadline && now >= *job_.run_deadline) stop(Reason::RunTimeout, "");
}

void RunningAttempt::check_memory(SteadyTime now) {
  if (now < next_memory_sample_) return;
  const std::optional<Bytes> used = task_->sample_memory();
  if (!used) {
    next_memory_sample_ = SteadyTime::max();
    return;
  }
  // A sample of many processes takes long. The pause counts from its end, so that the log is read between samples.
  next_memory_sample_ = os::now().steady + (job_.memory > 0 ? 100ms : pause_at_age(now - started_at_, 250ms, 10s));
  if (job_.memory > 0 && *used > job_.memory) {
    stop(Reason::Memory,
         fmt::format("it used {}, over its 'memory' of {}", format_size(*used), format_size(job_.memory)));
  }
}

void RunningAttempt::kill_if_due() {
  const SteadyTime now = os::now().steady;
  if (!grace_ends_at_ || now < next_kill_) return;
  if (leftovers_since_ && now < *grace_ends_at_) {
    task_->kill_daemons();
    next_kill_ = std::min(*grace_ends_at_, os::now().steady + pause_at_age(now - *leftovers_since_, 20ms, 1s));
  } else {
    task_->kill();
    next_kill_ = os::now().steady + pause_at_age(now - *grace_ends_at_, 10ms, 5s);
  }
}

void RunningAttempt::read_outputs(SteadyTime now) {
  next_output_read_ = outputs_->read_some() ? now : now + pause_at_age(now - started_at_, 20ms, 250ms);
  const OutputLines& lines = outputs_->lines();
  const std::pair latest(lines.value("progress"), lines.value("checkpoint"));
  if (std::exchange(progress_and_checkpoint_, latest) != latest) last_progress_at_ = now;
  // The file is read once more when the stall timeout runs out, so that progress at the last moment counts.
  if (job_.stall_timeout && are_limits_enforced())
    next_output_read_ = std::min(next_output_read_, last_progress_at_ + *job_.stall_timeout);
  if (!lines.problem().empty()) stop(Reason::BadOutput, lines.problem());
  if (outputs_->is_too_large()) end_grace_now();
}

std::optional<Outcome> RunningAttempt::advance() {
  if (poll_task() == TaskPhase::Gone) return make_outcome();
  const SteadyTime now = os::now().steady;
  if (log_.match()) stop(Reason::LogMatch, "");
  if (now >= next_output_read_) {
    read_outputs(now);
    log_.restore_if_deleted(now);
  }
  if (are_limits_enforced()) check_deadlines(now);
  if (are_limits_enforced()) check_memory(now);
  kill_if_due();
  return std::nullopt;
}

SteadyTime RunningAttempt::next_wakeup() const {
  if (task_->has_backlog()) return started_at_;
  const SteadyTime next = std::min(next_output_read_, grace_ends_at_ ? next_kill_ : SteadyTime::max());
  if (!are_limits_enforced()) return next;
  return std::min(
      {next, next_memory_sample_, started_at_ + job_.timeout, job_.run_deadline.value_or(SteadyTime::max())});
}

bool RunningAttempt::update_status(Status& status) {
  status.log_pipe = log_.pipe_inode();
  if (!task_) return false;
  const bool had_cgroup = !status.container_cgroup.empty();
  task_->complete_handle(status);
  const bool has_new_cgroup = !had_cgroup && !status.container_cgroup.empty();
  if (warning_.empty() && !log_.file().failure().empty())
    warning_ = "part of its log is lost: " + log_.file().failure();
  const bool has_new_warning = std::exchange(status.warning, warning_) != warning_;
  // The digest is in the record so that it is known even if the attempt is lost.
  const bool has_new_digest = std::exchange(status.image_digest, outcome_.image_digest) != outcome_.image_digest;
  const bool has_new_report = update_report(status);
  // A task that has been told to stop may exit with 0, which another worker would take for a success.
  const std::string id = is_stopping_ ? "" : runtime_id_;
  const bool has_new_id = std::exchange(status.runtime_id, id) != id;
  if (!id.empty()) status.started_at = started_at_;
  return has_new_warning || has_new_digest || has_new_report || has_new_id || has_new_cgroup;
}

bool RunningAttempt::update_report(Status& status) {
  const Report last = status.report.value_or(Report{job_.key});
  Report report{job_.key, outputs_->lines().value("checkpoint"), outputs_->lines().value("progress"), last.number};
  if (report == last) return false;
  // Each report costs the daemon a commit, so progress without a new checkpoint is reported once a second at most.
  if (report.checkpoint == last.checkpoint && os::now().steady < next_progress_report_) return false;
  next_progress_report_ = os::now().steady + 1s;
  ++report.number;
  status.report = std::move(report);
  return true;
}

bool RunningAttempt::allows_reuse(const Outcome& outcome) const {
  return task_ && task_->allows_scratch_reuse() && !outcome.reason && !outcome.stopped &&
         os::now().steady < started_at_ + kLongestAttemptForReuse;
}

Outcome RunningAttempt::make_outcome() {
  log_.read_rest();
  const TaskEnd end = task_->end(log_.tail());
  log_.finish(log_lines(end.leftovers) + (end.has_lost_output ? kLogGapLine : ""));
  outputs_->read_all();
  outcome_.exit_code = end.exit_code;
  outcome_.signal = end.signal;
  outcome_.peak_memory = end.peak_memory;
  outcome_.cpu_time = end.cpu_time;
  if (!outcome_.stopped && !outcome_.reason) {
    if (!job_.last_line.empty() && end.exit_code == 0) report_last_line(job_, log_, end, outputs_->lines());
    auto [reason, cause] = judge_exit(job_, end, *outputs_, run_dir_, log_.match().has_value());
    outcome_.reason = reason;
    outcome_.cause = std::move(cause);
  }
  outcome_.outputs = outputs_->lines().values();
  if (outcome_.reason || outcome_.stopped || job_.has_expectations)
    add_cause_from_log(outcome_, log_before_stop_.value_or(std::string(log_.tail())), log_.match());
  if (!outcome_.reason && !outcome_.stopped) {
    outcome_.errors = log_.take_errors();
    outcome_.has_all_errors = !end.has_lost_output && !job_.take_over;
  }
  outcome_.cause += runtime_.hint_for(outcome_);
  // Colour codes and JSON escapes have been taken out of these, which may have joined the pieces of a secret.
  outcome_.cause = log_.masker().masked(outcome_.cause);
  outcome_.excerpt = log_.masker().masked(outcome_.excerpt);
  outcome_.run_dir_is_empty = !run_dir_ || run_dir_->is_empty();
  outcome_.removed_files = run_dir_ && run_dir_->has_lost_files_to_cleanup();
  outcome_.log_size = log_.file().size();
  outcome_.ended_at = os::now().wall;
  return std::move(outcome_);
}

}  // namespace dagward::worker
