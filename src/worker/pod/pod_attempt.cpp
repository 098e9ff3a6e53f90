#include "worker/pod/pod_attempt.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "worker/pod/pod_runtime.hpp"

namespace dagward::worker {
namespace {

/// This and the second that `alarm` rounds up are within any `safety_margin`.
constexpr Duration kTimeForLastKill = 2s;

void exit_for_lack_of_time(int /*signal*/) {
  constexpr std::string_view kWords = "its time ran out while its worker was held up, as by a volume that hangs\n";
  [[maybe_unused]] const ssize_t best_effort = ::write(STDERR_FILENO, kWords.data(), kWords.size());
  ::_exit(1);
}

/// A call that hangs could make the worker start or stop the task too late. Its exit ends the whole container.
void exit_after(Duration span) {
  std::signal(SIGALRM, exit_for_lack_of_time);
  ::alarm(static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(span).count()));
}

/// Tasks of other uids may start at the same moment, so the folder is never there with a stricter mode. `RunDir`
/// reports any failure.
void make_shared_folder(const os::Path& path) {
  const mode_t mask = ::umask(0);
  ::mkdir(path.c_str(), 0777);
  ::umask(mask);
}

/// The container's variables lie beneath the job's. Its `TMPDIR` may be read-only, and is replaced as in any container.
void add_variables_of_container(Variables& env) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    if (name != assignment && name != kPodUidVariable && name != "TMPDIR")
      env.emplace(name, assignment.substr(name.size() + 1));
  }
}

/// Replaces all that the job says of the daemon's machine. Throws `std::system_error`.
Job job_in_pod(PodStart start, const PodLayout& layout, SteadyTime now) {
  Job job = std::move(start.job);
  job.tree = {};
  job.account.reset();
  job.log = layout.work_folder() / "log";
  job.scratch = layout.work_folder() / "tmp";
  job.run_dir = start.has_run_volume ? layout.runs_folder() / job.run_folder : "";
  if (start.has_run_volume && job.if_no_run_dir == IfNoRunDir::Make) make_shared_folder(job.run_dir);
  if (start.run_time_left) job.run_deadline = now + *start.run_time_left;
  if (job.workdir.empty()) job.workdir = std::filesystem::current_path();
  add_variables_of_container(job.env);
  return job;
}

}  // namespace

PodAttempt::PodAttempt(PodStart start, const PodLayout& layout)
    : key_(start.job.key),
      last_stop_(start.clock + start.time_left - safety_margin(start.time_left) - start.job.kill_grace) {
  const SteadyTime now = os::now().steady;
  if (encoded_size(start.job) != start.job_size) {
    finish({.reason = Reason::Lost, .cause = "it never began, because its pod has the worker of another version"});
  } else if (now >= *last_stop_) {
    finish({.reason = Reason::Lost, .cause = "it never began, because its job reached the pod too late"});
  } else {
    exit_after(*last_stop_ + start.job.kill_grace + kTimeForLastKill - now);
    try {
      Job job = job_in_pod(std::move(start), layout, now);
      scratch_.make(job.scratch, false);
      attempt_.emplace(std::move(job), pod_runtime()).start(scratch_);
      started_at_ = now;
    } catch (const std::runtime_error& error) {
      Outcome outcome{.reason = Reason::StartError, .cause = one_line(error.what())};
      outcome.cause += pod_runtime().hint_for(outcome);
      finish(std::move(outcome));
    }
  }
}

PodAttempt::PodAttempt(AttemptKey key) : key_(key) { finish({.stopped = true}); }

bool PodAttempt::advance() {
  if (outcome_) return false;
  auto outcome = attempt_->advance();
  const bool has_changed = attempt_->update_status(progress_);
  if (outcome) {
    finish(std::move(*outcome));
    return true;
  }
  if (last_stop_ && os::now().steady >= *last_stop_) {
    attempt_->stop(Reason::Lost, fmt::format("its job reached the pod late, so it had only {} of its timeout",
                                             brief(*last_stop_ - *started_at_)));
    last_stop_.reset();
  }
  return has_changed;
}

void PodAttempt::finish(Outcome outcome) {
  ::alarm(0);
  outcome.key = key_;
  outcome.started_at = outcome.ended_at = std::nullopt;
  outcome_ = std::move(outcome);
  ended_at_ = os::now().steady;
  progress_.report.reset();
}

void PodAttempt::describe(PodStatus& status) const {
  status.attempt = key_;
  status.report = progress_.report;
  status.warning = progress_.warning;
  if (!outcome_) return;
  status.outcome = outcome_;
  status.since_end = status.clock - *ended_at_;
  if (started_at_) status.since_start = status.clock - *started_at_;
}

}  // namespace dagward::worker
