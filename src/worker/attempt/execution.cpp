#include "worker/attempt/execution.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/os/spawn.hpp"
#include "dagward/worker/container_cli.hpp"
#include "worker/attempt/verdict.hpp"
#include "worker/files/run_dir.hpp"
#include "worker/process/script.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kUnkillableAfter = 10s;
/// Too short to have started a container or a service, which would not be its descendant and could keep its files.
constexpr Duration kBrief = 20ms;
/// A task can shed processes as fast as they are reaped, and its timeout must not wait for that to end.
constexpr int kMostReapedAtOnce = 256;

/// Often while an attempt is young, and seldom once it is old, so that 500 sleepers cost next to nothing.
Duration pace(Duration age, Duration least, Duration most) { return std::clamp(age / 4, least, most); }

Duration duration_of(timeval time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec); }

bool needs_script_file(const Job& job) { return job.script.size() >= kArgumentLimit || job.script.starts_with("#!"); }

}  // namespace

Execution::Execution(Job job) : job_(std::move(job)), log_(job_) {
  outcome_.key = job_.key;
  if (!job_.container) outcome_.cpu_time = Duration();
}

void Execution::hand_over(const os::Fd& file) const {
  if (!job_.account) return;
  os::checked(::fchown(file.get(), job_.account->uid, job_.account->gid), "cannot hand a file to the task's user");
}

std::vector<std::string> Execution::command() const {
  if (job_.script.empty()) return job_.argv;
  std::vector<std::string> command = command_on_machine(interpreter_of(job_.script));
  if (!needs_script_file(job_)) {
    command.insert(command.end(), {"-c", "--", job_.script, "bash"});
    return command;
  }
  // The file is an argument and is not executed, so its folder may be mounted with `noexec`.
  const os::Fd file = os::open_file(script_path(job_.scratch), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  os::write_at(file, 0, job_.script);
  hand_over(file);
  command.push_back(script_path(job_.scratch));
  return command;
}

void Execution::start(const Scratch& scratch) {
  provide_run_dir(job_);
  os::Fd output(os::checked(::fcntl(scratch.output().get(), F_DUPFD_CLOEXEC, 0), "cannot open the task's output file"));
  if (job_.account) {
    // Tasks of several users share the run's folder. Its parent cannot be listed, and its name cannot be guessed. A
    // disk that an earlier task has mounted there is not ours to open.
    if (!os::leads_elsewhere(job_.run_dir))
      os::checked(::chmod(job_.run_dir.c_str(), 0777), "cannot open the run's folder to the task's user");
    hand_over(scratch.folder());
    hand_over(output);
    hand_over(log_.pipe().write);
  }
  outputs_.emplace(std::move(output), job_);
  job_.env["DAGWARD_OUTPUT"] = output_path(job_.scratch);
  job_.env["DAGWARD_RUN_DIR"] = job_.run_dir;
  job_.env.try_emplace("TMPDIR", job_.scratch);

  const Instant now = os::now();
  if (job_.container) {
    supervisor_.emplace(job_, log_.pipe().write.get());
  } else {
    spawn_leader();
  }
  outcome_.started_at = now.wall;
  last_moved_ = started_ = now.steady;
  next_read_ = started_ + 20ms;
  // The kernel holds a container to its limit.
  next_sample_ = supervisor_ ? SteadyTime::max() : started_ + 100ms;
}

void Execution::spawn_leader() {
  static const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  const os::Spawn spawn{.argv = command(),
                        .env = std::move(job_.env),
                        .workdir = job_.workdir,
                        .descriptors = {nothing.get(), log_.pipe().write.get(), log_.pipe().write.get()},
                        .account = job_.account,
                        .open_files = job_.open_files,
                        .is_task = true};
  const std::int64_t tick = os::ticks_since_boot();
  leader_ = os::spawn(spawn);
  // Reading /proc is slow, and needed only if the clock has ticked meanwhile.
  leader_start_time_ =
      os::ticks_since_boot() == tick ? tick : os::find_process(leader_).value_or(os::Process{}).start_time;
}

void Execution::stop(std::optional<Reason> reason, std::string cause) {
  // The main process may just have exited by itself. In a shutdown, though, it has had the same SIGTERM as its worker.
  if (!ending_ && reason != Reason::Lost) is_anything_left();
  if (std::exchange(is_stopping_, true)) return;
  if (ending_) {
    stop_leftovers(reason, std::move(cause));
  } else {
    take_reason(reason, std::move(cause));
    next_kill_ = ending_.emplace(os::now().steady + job_.kill_grace);
    if (supervisor_) {
      supervisor_->terminate();
    } else {
      const Descendants descendants(leader_);
      descendants.signal_session(SIGTERM);
      descendants.signal_others(SIGTERM);
      signal_descendants(SIGCONT);
    }
  }
  if (reason == Reason::Memory) cut_grace_short();
}

void Execution::take_reason(std::optional<Reason> reason, std::string cause) {
  words_before_stop_ = log_.tail();
  log_.stop_matching();
  outcome_.stopped = !reason;
  outcome_.reason = reason;
  outcome_.cause = std::move(cause);
}

/// A task that has exited keeps its own result, unless that says that all is well while this cuts its work off.
void Execution::stop_leftovers(std::optional<Reason> reason, std::string cause) {
  if (!leftovers_ || job_.kills_leftovers || os::now().steady >= *ending_) return;
  if (!leftovers_->terminate() && reason != Reason::Lost) return;
  if (WIFEXITED(*leader_status_) && claims_success(job_, WEXITSTATUS(*leader_status_)))
    take_reason(reason, std::move(cause));
}

/// Memory or an output file that is over its limit would go on growing for all of `kill_grace`.
void Execution::cut_grace_short() {
  if (const SteadyTime now = os::now().steady; now < *ending_) next_kill_ = ending_.emplace(now);
}

bool Execution::is_under_limits() const { return !is_stopping_ && (!ending_ || leftovers_); }

/// Returns whether any child is left.
bool Execution::reap_children() {
  for (int reaped = 0; reaped < kMostReapedAtOnce; ++reaped) {
    // Looking first keeps the child's name and session in `/proc`. A task without leftovers gets ECHILD here.
    siginfo_t ended{};
    has_more_to_reap_ = false;
    if (leftovers_) {
      if (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0) return false;
      if (ended.si_pid == 0) return true;
      leftovers_->judge(ended.si_pid, ended.si_code == CLD_EXITED ? W_EXITCODE(ended.si_status, 0) : ended.si_status);
    }
    int status = 0;
    rusage usage{};
    const pid_t child = ::wait4(leftovers_ ? ended.si_pid : -1, &status, WNOHANG | __WALL, &usage);
    if (child <= 0) return child == 0;
    outcome_.cpu_time = outcome_.cpu_time.value_or(0s) + duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
    outcome_.peak_memory = std::max(outcome_.peak_memory.value_or(0), usage.ru_maxrss * kKiB);
    if (child == leader_ && !leader_status_) note_leader_exit(status);
  }
  has_more_to_reap_ = true;
  return true;
}

void Execution::note_leader_exit(int status) {
  leader_status_ = status;
  if (ending_) return;
  const SteadyTime now = os::now().steady;
  leftovers_.emplace(leader_, now);
  ending_ = now + time_for_leftovers(job_);
  next_kill_ = now + kLinger;
}

/// Returns whether the container may still be there.
bool Execution::hear_keeper() {
  if (!supervisor_) return false;
  ContainerSupervisor::ChangeNotice news = supervisor_->news();
  outcome_.image_digest = std::move(news.image_digest);
  if (!news.warning.empty()) warning_ = log_.masker().masked(news.warning);
  container_end_ = std::move(news.end);
  if (container_end_ && !ending_) next_kill_ = ending_.emplace(os::now().steady);
  return !news.is_gone;
}

void Execution::check_limits(SteadyTime now) {
  if (now >= started_ + job_.timeout) {
    stop(Reason::Timeout, fmt::format("it passed its timeout of {}", format_duration(job_.timeout)));
  }
  if (job_.stall_timeout && now >= last_moved_ + *job_.stall_timeout) {
    const auto place = position_.first ? position_.first : position_.second;
    stop(Reason::Stalled,
         fmt::format("it {} for {}", place ? "stood still at " + in_quotes(*place) : "reported no progress",
                     format_duration(*job_.stall_timeout)));
  }
  if (job_.run_deadline && now >= *job_.run_deadline) stop(Reason::RunTimeout, "");
  if (is_stopping_ || now < next_sample_) return;
  const Bytes used = gauge_.sample();
  // From the end of the sample, which takes long for a large tree, so that the log is read in between.
  next_sample_ = os::now().steady + (job_.memory > 0 ? 100ms : pace(now - started_, 250ms, 10s));
  if (job_.memory > 0 && used > job_.memory) {
    stop(Reason::Memory,
         fmt::format("it used {}, over its 'memory' of {}", format_size(used), format_size(job_.memory)));
  }
}

void Execution::kill_what_is_due() {
  const SteadyTime now = os::now().steady;
  if (!ending_ || now < next_kill_) return;
  if (supervisor_) {
    next_kill_ = SteadyTime::max();
    return supervisor_->kill();
  }
  if (now < *ending_) {
    leftovers_->kill_daemons();
    next_kill_ = std::min(*ending_, os::now().steady + pace(now - leftovers_->exited_at(), 20ms, 1s));
    return;
  }
  const Descendants descendants(leader_);
  if (leftovers_) leftovers_->note_all_killed(descendants);
  descendants.signal_session(SIGKILL);
  descendants.signal_others(SIGKILL);
  next_kill_ = os::now().steady + pace(now - *ending_, 10ms, 5s);
  const std::vector<os::Process> left = descendants.all();
  if (now - *ending_ < kUnkillableAfter || left.empty()) return;
  warning_ = fmt::format("its process {} ({}) cannot be killed; the attempt, and any retry, waits until it is gone",
                         left.front().pid, one_line(left.front().name));
}

void Execution::read_outputs(SteadyTime now) {
  if (!outputs_) return;
  next_read_ = outputs_->read_some() ? now : now + pace(now - started_, 20ms, 250ms);
  const OutputLines& lines = outputs_->lines();
  const std::pair position(lines.value("progress"), lines.value("checkpoint"));
  if (std::exchange(position_, position) != position) last_moved_ = now;
  // So a stall is judged on a fresh look.
  if (job_.stall_timeout && is_under_limits()) next_read_ = std::min(next_read_, last_moved_ + *job_.stall_timeout);
  if (!lines.problem().empty()) stop(Reason::BadOutput, lines.problem());
  if (outputs_->is_too_large()) cut_grace_short();
}

std::optional<Outcome> Execution::advance() {
  if (!is_anything_left()) return conclude();
  const SteadyTime now = os::now().steady;
  if (log_.match()) stop(Reason::LogMatch, "");
  if (now >= next_read_) {
    read_outputs(now);
    log_.restore_if_deleted(now);
  }
  if (is_under_limits()) check_limits(now);
  kill_what_is_due();
  return std::nullopt;
}

SteadyTime Execution::next_wakeup() const {
  if (has_more_to_reap_) return started_;
  const SteadyTime next = std::min(next_read_, ending_ ? next_kill_ : SteadyTime::max());
  if (!is_under_limits()) return next;
  return std::min({next, next_sample_, started_ + job_.timeout, job_.run_deadline.value_or(SteadyTime::max())});
}

bool Execution::describe(Status& status) {
  status.log_pipe = log_.pipe_inode();
  status.leader = leader_;
  status.leader_start_time = leader_start_time_;
  if (warning_.empty() && !log_.file().failure().empty())
    warning_ = "part of its log is lost: " + log_.file().failure();
  const bool warns = std::exchange(status.warning, warning_) != warning_;
  // The record keeps it for an attempt that is lost.
  const bool has_new_digest = std::exchange(status.image_digest, outcome_.image_digest) != outcome_.image_digest;
  const bool has_news = warns || has_new_digest;
  if (!outputs_) return has_news;

  const Report last = status.report.value_or(Report{job_.key});
  Report report{job_.key, outputs_->lines().value("checkpoint"), outputs_->lines().value("progress"), last.number};
  // Each report costs a commit, which progress alone is worth once a second.
  if (report == last || (report.checkpoint == last.checkpoint && os::now().steady < next_progress_)) return has_news;
  next_progress_ = os::now().steady + 1s;
  ++report.number;
  status.report = std::move(report);
  return true;
}

bool Execution::may_pass_on_scratch(const Outcome& outcome) const {
  return !job_.container && !outcome.reason && !outcome.stopped && !needs_script_file(job_) &&
         os::now().steady < started_ + kBrief;
}

void Execution::take_exit_status() {
  if (!supervisor_) {
    const int status = leader_status_.value_or(0);
    if (WIFSIGNALED(status)) outcome_.signal = WTERMSIG(status);
    if (WIFEXITED(status)) outcome_.exit_code = WEXITSTATUS(status);
    outcome_.peak_memory = std::max(outcome_.peak_memory.value_or(0), gauge_.peak());
    return;
  }
  if (!container_end_) return;
  outcome_.exit_code = container_end_->exit_code;
  if (outcome_.stopped || outcome_.reason || !container_end_->reason) return;
  outcome_.reason = container_end_->reason;
  outcome_.cause = container_end_->cause;
  if (outcome_.cause.empty()) outcome_.cause = "cannot start its container: " + engine_complaint(log_.tail());
}

LeftoverReport Execution::leftover_report() const {
  if (container_end_) return container_end_->leftovers;
  return leftovers_ ? leftovers_->report() : LeftoverReport{};
}

bool Execution::has_unchecked_output() const {
  return container_end_ && container_end_->has_lost_output && !job_.fail_if_log_matches.empty() && outcome_.exit_code &&
         claims_success(job_, *outcome_.exit_code);
}

/// What would have stopped it, had it lived a moment longer, counts before its exit status: timing changes no result.
void Execution::judge_own_end(const LeftoverReport& leftovers) {
  if (!outputs_) return;
  OutputLines& lines = outputs_->lines();
  const std::string cut_off = outcome_.exit_code ? leftover_cause(leftovers, job_, *outcome_.exit_code) : "";
  // A leftover that was killed may have written half a line.
  if (outcome_.exit_code == 0 && cut_off.empty()) lines.finish_normally();
  outcome_.cause =
      outputs_->was_replaced() ? "it removed or replaced DAGWARD_OUTPUT; append to it with >>" : lines.problem();
  if (log_.match()) {
    outcome_.reason = Reason::LogMatch;
  } else if (!outcome_.cause.empty()) {
    outcome_.reason = Reason::BadOutput;
  } else if (!cut_off.empty()) {
    outcome_.reason = Reason::Leftover;
    outcome_.cause = cut_off;
  } else if (has_unchecked_output()) {
    outcome_.reason = Reason::Lost;
    outcome_.cause = "its container's output was cut off for a while, so 'fail_if_log_matches' has not seen all of it";
  } else if (outcome_.exit_code != 0) {
    outcome_.reason = outcome_.signal ? Reason::Signal : Reason::Exit;
  }
}

Outcome Execution::conclude() {
  const LeftoverReport leftovers = leftover_report();
  const bool has_gap = container_end_ && container_end_->has_lost_output;
  log_.finish(
      log_lines(leftovers) +
      (has_gap ? "[dagward: the container's output was cut off for a while, and this log lacks that part]\n" : ""));
  take_exit_status();
  if (outputs_) outputs_->read_all();
  if (!outcome_.stopped && !outcome_.reason) judge_own_end(leftovers);
  if (outputs_) outcome_.outputs = outputs_->lines().values();
  if (outcome_.reason || outcome_.stopped || job_.is_judged_later)
    explain(outcome_, words_before_stop_.value_or(std::string(log_.tail())), log_.match());
  if (job_.container) add_container_hint(outcome_);
  // With colour codes and JSON escapes taken out, a secret that they had cut up is whole again.
  outcome_.cause = log_.masker().masked(outcome_.cause);
  outcome_.excerpt = log_.masker().masked(outcome_.excerpt);
  outcome_.run_dir_is_empty = look_into(job_.run_dir) == FolderContent::Empty;
  outcome_.log_size = log_.file().size();
  outcome_.ended_at = os::now().wall;
  return std::move(outcome_);
}

}  // namespace dagward::worker
