#include "execution.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "dagward/model/text.hpp"
#include "dagward/os/spawn.hpp"
#include "dagward/worker/engine_client.hpp"
#include "run_dir.hpp"
#include "verdict.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kLinger = 100ms;
constexpr Duration kUnkillableAfter = 10s;
/// Too short to have started a container or a service, which would not be its descendant and could keep its files.
constexpr Duration kBrief = 20ms;

/// Often while an attempt is young, and seldom once it is old, so that 500 sleepers cost next to nothing.
Duration pace(Duration age, Duration least, Duration most) { return std::clamp(age / 4, least, most); }

Duration duration_of(timeval time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec); }

}  // namespace

Execution::Execution(Job job)
    : job_(std::move(job)),
      log_pipe_(os::make_pipe()),
      masker_(job_.secrets),
      log_(job_.log, job_.max_log_size),
      matcher_(job_.fail_if_log_matches) {
  struct stat pipe_status{};
  os::checked(::fstat(log_pipe_.read.get(), &pipe_status), "cannot make a pipe");
  os::checked(::fcntl(log_fd(), F_SETFL, O_NONBLOCK), "cannot make a pipe");
  log_pipe_inode_ = pipe_status.st_ino;
  outcome_.key = job_.key;
  if (!job_.container) outcome_.cpu_time = Duration();
}

void Execution::hand_over(const os::Fd& file) const {
  if (!job_.account) return;
  os::checked(::fchown(file.get(), job_.account->uid, job_.account->gid), "cannot hand a file to the task's user");
}

std::vector<std::string> Execution::command() const {
  if (job_.script.empty()) return job_.argv;
  if (job_.script.size() < kArgumentLimit)
    return {"/bin/bash", "-e", "-o", "pipefail", "-c", "--", job_.script, "bash"};
  const os::Fd file = os::open_file(script_path(job_.scratch), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  os::write_at(file, 0, job_.script);
  hand_over(file);
  return {"/bin/bash", "-e", "-o", "pipefail", script_path(job_.scratch)};
}

void Execution::start(const Scratch& scratch) {
  provide_run_dir(job_);
  os::Fd output(os::checked(::fcntl(scratch.output().get(), F_DUPFD_CLOEXEC, 0), "cannot open the task's output file"));
  if (job_.account) {
    // Tasks of several users share the run's folder. Its parent cannot be listed, and its name cannot be guessed.
    os::checked(::chmod(job_.run_dir.c_str(), 0777), "cannot open the run's folder to the task's user");
    hand_over(scratch.folder());
    hand_over(output);
    hand_over(log_pipe_.write);
  }
  outputs_.emplace(std::move(output), job_);
  job_.env["DAGWARD_OUTPUT"] = output_path(job_.scratch);
  job_.env["DAGWARD_RUN_DIR"] = job_.run_dir;
  job_.env.try_emplace("TMPDIR", job_.scratch);

  const Instant now = os::now();
  if (job_.container) {
    keeper_.emplace(job_, log_pipe_.write.get());
  } else {
    spawn_leader();
  }
  outcome_.started_at = now.wall;
  last_moved_ = started_ = now.steady;
  next_read_ = started_ + 20ms;
  // The kernel holds a container to its limit.
  next_sample_ = keeper_ ? SteadyTime::max() : started_ + 100ms;
}

void Execution::spawn_leader() {
  static const os::Fd nothing = os::open_file("/dev/null", O_RDONLY);
  const os::Spawn spawn{.argv = command(),
                        .env = std::move(job_.env),
                        .workdir = job_.workdir,
                        .descriptors = {nothing.get(), log_pipe_.write.get(), log_pipe_.write.get()},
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
  // A task that has exited by itself keeps its own result.
  if (!ending_) is_anything_left();
  if (ending_) return;
  words_before_stop_ = tail_.text();
  outcome_.stopped = !reason;
  outcome_.reason = reason;
  outcome_.cause = std::move(cause);
  // Memory that is over the limit cannot wait for a grace period.
  next_kill_ = ending_.emplace(os::now().steady + (reason == Reason::Memory ? 0s : job_.kill_grace));
  if (keeper_) return keeper_->terminate();
  for (const os::Process& process : signal_descendants(SIGTERM)) os::signal_process(process, SIGCONT);
}

void Execution::keep_log(std::string_view masked) {
  log_.append(masked);
  tail_.append(masked);
  matcher_.feed(masked);
}

bool Execution::read_log_piece() {
  static std::array<char, 64 * kKiB> buffer;
  const ssize_t got = ::read(log_fd(), buffer.data(), buffer.size());
  if (got > 0) keep_log(masker_.feed({buffer.data(), static_cast<std::size_t>(got)}));
  return got > 0;
}

// Bounded, so that a flood cannot put off a timeout. It is more than a pipe can hold.
void Execution::read_log() {
  for (int pieces = 0; pieces < 256 && read_log_piece(); ++pieces) {
  }
}

/// Returns whether any child is left.
bool Execution::reap_children() {
  while (true) {
    int status = 0;
    rusage usage{};
    const pid_t child = ::wait4(-1, &status, WNOHANG | __WALL, &usage);
    if (child <= 0) return child == 0;
    outcome_.cpu_time = outcome_.cpu_time.value_or(0s) + duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
    outcome_.peak_memory = std::max(outcome_.peak_memory.value_or(0), usage.ru_maxrss * kKiB);
    if (child != leader_ || leader_status_) continue;
    leader_status_ = status;
    if (!ending_) next_kill_ = ending_.emplace(os::now().steady + kLinger);
  }
}

/// Returns whether the container may still be there.
bool Execution::hear_keeper() {
  if (!keeper_) return false;
  Keeper::News news = keeper_->news();
  outcome_.image_digest = std::move(news.image_digest);
  if (!news.warning.empty()) warning_ = masker_.masked(news.warning);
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
  if (now < next_sample_) return;
  next_sample_ = now + (job_.memory > 0 ? 100ms : pace(now - started_, 250ms, 10s));
  if (const Bytes used = gauge_.sample(); job_.memory > 0 && used > job_.memory) {
    stop(Reason::Memory,
         fmt::format("it used {}, over its 'memory' of {}", format_size(used), format_size(job_.memory)));
  }
}

void Execution::kill_leftovers(SteadyTime now) {
  if (!ending_ || now < next_kill_) return;
  if (keeper_) {
    next_kill_ = SteadyTime::max();
    return keeper_->kill();
  }
  const auto left = signal_descendants(SIGKILL);
  next_kill_ = now + pace(now - *ending_, 10ms, 5s);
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
  if (job_.stall_timeout && !ending_) next_read_ = std::min(next_read_, last_moved_ + *job_.stall_timeout);
  if (!lines.problem().empty()) stop(Reason::BadOutput, lines.problem());
}

std::optional<Outcome> Execution::advance() {
  if (!is_anything_left()) return conclude();
  const SteadyTime now = os::now().steady;
  if (matcher_.match()) stop(Reason::LogMatch, "");
  if (now >= next_read_) read_outputs(now);
  if (!ending_) check_limits(now);
  kill_leftovers(now);
  return std::nullopt;
}

SteadyTime Execution::next_wakeup() const {
  if (ending_) return std::min(next_read_, next_kill_);
  return std::min({next_read_, next_sample_, started_ + job_.timeout, job_.run_deadline.value_or(SteadyTime::max())});
}

bool Execution::describe(Status& status) {
  status.log_pipe = log_pipe_inode_;
  status.leader = leader_;
  status.leader_start_time = leader_start_time_;
  if (warning_.empty() && !log_.failure().empty()) warning_ = "part of its log is lost: " + log_.failure();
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
  return !job_.container && !outcome.reason && !outcome.stopped && job_.script.size() < kArgumentLimit &&
         os::now().steady < started_ + kBrief;
}

void Execution::take_exit_status() {
  if (!keeper_) {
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
  if (outcome_.cause.empty()) outcome_.cause = "cannot start its container: " + engine_complaint(tail_.text());
}

/// What would have stopped it, had it lived a moment longer, counts before its exit status: timing changes no result.
void Execution::judge_own_end() {
  if (!outputs_) return;
  OutputLines& lines = outputs_->lines();
  if (outcome_.exit_code == 0) lines.finish_normally();
  outcome_.cause =
      outputs_->was_replaced() ? "it removed or replaced DAGWARD_OUTPUT; append to it with >>" : lines.problem();
  if (matcher_.match()) {
    outcome_.reason = Reason::LogMatch;
  } else if (!outcome_.cause.empty()) {
    outcome_.reason = Reason::BadOutput;
  } else if (outcome_.exit_code != 0) {
    outcome_.reason = outcome_.signal ? Reason::Signal : Reason::Exit;
  }
}

Outcome Execution::conclude() {
  read_log();
  keep_log(masker_.finish());
  matcher_.finish();
  take_exit_status();
  if (outputs_) outputs_->read_all();
  if (!outcome_.stopped && !outcome_.reason) judge_own_end();
  if (outputs_) outcome_.outputs = outputs_->lines().values();
  if (outcome_.reason || outcome_.stopped || job_.is_judged_later)
    explain(outcome_, words_before_stop_.value_or(std::string(tail_.text())), matcher_.match());
  if (job_.container) add_container_hint(outcome_);
  // With colour codes and JSON escapes taken out, a secret that they had cut up is whole again.
  outcome_.cause = masker_.masked(outcome_.cause);
  outcome_.excerpt = masker_.masked(outcome_.excerpt);
  outcome_.run_dir_is_empty = look_into(job_.run_dir) == FolderContent::Empty;
  outcome_.log_size = log_.size();
  outcome_.ended_at = os::now().wall;
  return std::move(outcome_);
}

}  // namespace dagward::worker
