// Getting an attempt's job. That is usually immediate, but reading a secret or looking up a user can hang.

#include <fmt/core.h>

#include <system_error>

#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"
#include "worker/container/cgroup_options.hpp"
#include "worker/files/run_folder_permissions.hpp"
#include "worker/pool/local_pool.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kPendingJobInterval = 250ms;
/// After this long, the log tells that an attempt waits for its job, and a dead worker's outputs are left unread.
constexpr Duration kSlowJob = 3s;

/// Returns the outcome of an attempt that has timed out while waiting for its job, or nothing if it still has time.
std::optional<Outcome> outcome_without_job(const Assignment& task, SteadyTime since, SteadyTime now) {
  const auto after = [&](Reason reason, std::string_view key, Duration limit) {
    return Outcome{.reason = reason,
                   .cause = fmt::format("it never started: looking up its secrets, user or volumes took longer than "
                                        "its {} of {}",
                                        key, format_duration(limit))};
  };
  if (task.run_deadline && now >= *task.run_deadline) return Outcome{.reason = Reason::RunTimeout};
  if (now >= deadline_of(task, since)) return after(Reason::Timeout, "timeout", task.timeout);
  if (task.stall_timeout && now >= since + *task.stall_timeout)
    return after(Reason::Stalled, "stall_timeout", *task.stall_timeout);
  return std::nullopt;
}

}  // namespace

std::string LocalPool::name_suffix() const { return fmt::format("-{:08x}", checksum(folder_.native()) >> 32); }

// It is named after the worker, because that may pass it on to its next attempt.
std::string LocalPool::cgroup_for(const PooledWorker& member) const {
  return cgroup_ ? fmt::format("{}/{}{}", cgroup_->folder().native(), kWorkerCgroup, member.stem.filename().native())
                 : "";
}

void LocalPool::prepare_place(Job& job) {
  if (job.container) {
    job.container->handle.name += name_suffix();
    if (cgroup_ && job.memory == 0) add_default_memory_limit(*job.container, memory_budget_);
    RunFolderPermissions(os::Path(job.run_dir).parent_path()).close();
  } else if (job.account) {
    RunFolderPermissions(os::Path(job.run_dir).parent_path()).admit(job.account->uid);
  }
  if (!cgroup_) return;
  cgroup_->restore_if_removed();
  if (job.container) job.cgroup = cgroup_->folder() / os::Path(job.scratch).filename();
}

void LocalPool::request_job(AttemptKey key, std::optional<JobRequest>& request, JobReceiver receive) {
  PendingJob pending = listener_.prepare_job(key, [&request, receive = std::move(receive)](Result<Job> job) {
    request.reset();
    receive(std::move(job));
  });
  if (!pending) return;
  request = JobRequest{.pending = std::move(pending), .since = os::now().steady};
  if (!job_timer_.is_set()) job_timer_.set(request->since + kPendingJobInterval);
}

void LocalPool::place(Attempt& attempt) {
  if (attempt.sends_left-- <= 0) {
    return end_without_worker(
        attempt, {.reason = Reason::Lost, .cause = "no worker has it: the machine restarted, or its worker died"});
  }
  if (attempt.assignment.is_stop_wanted) return end_without_worker(attempt, {.stopped = true});
  request_job(attempt.assignment.key, attempt.job_request,
              [this, &attempt](Result<Job> job) { give_to_worker(attempt, std::move(job)); });
}

// Whatever goes wrong here is met again by the attempt's start, which reports it.
void LocalPool::prepare(const Assignment& assignment) {
  std::optional<Job> job;
  listener_.prepare_job(assignment.key, [&](Result<Job> made) {
    if (made) job = std::move(*made);
  });
  if (!job || is_adopting() || attempts_.contains(assignment.key)) return;
  Attempt& attempt = attempts_[assignment.key] = {.assignment = assignment, .is_prepared = true};
  try {
    hand_over(attempt, std::move(*job));
  } catch (const std::system_error&) {
    attempts_.erase(assignment.key);
  }
}

void LocalPool::hand_over(Attempt& attempt, Job job) {
  prepare_place(job);
  PooledWorker& member = idle_.empty() ? spawn_member() : *idle_.back();
  if (!idle_.empty()) idle_.pop_back();
  if (!job.container) job.cgroup = cgroup_for(member);
  assign(member, std::move(job), attempt.is_prepared);
  attempt.member = &member;
}

void LocalPool::give_to_worker(Attempt& attempt, Result<Job> job) {
  if (!job) return end_without_worker(attempt, {.reason = Reason::StartError, .cause = job.error()});
  try {
    hand_over(attempt, std::move(*job));
  } catch (const std::system_error& error) {
    end_without_worker(attempt, {.reason = Reason::StartError, .cause = one_line(error.what())});
  }
}

void LocalPool::end_without_worker(Attempt& attempt, Outcome outcome) const {
  attempt.job_request.reset();
  outcome.key = attempt.assignment.key;
  listener_.outcome(attempt.own_outcome.emplace(std::move(outcome)));
}

void LocalPool::look_at_job_requests() {
  const SteadyTime now = os::now().steady;
  for (auto& [key, attempt] : attempts_) {
    if (!attempt.job_request) continue;
    JobRequest& request = *attempt.job_request;
    job_timer_.set(now + kPendingJobInterval);
    if (now >= request.since + kSlowJob && !std::exchange(request.has_warned, true))
      warn(attempt.assignment, "it has not started yet, since looking up its secrets, user or volumes hangs");
    if (auto outcome = outcome_without_job(attempt.assignment, request.since, now))
      end_without_worker(attempt, std::move(*outcome));
  }
  for (PooledWorker& member : members_) {
    if (!member.job_request) continue;
    job_timer_.set(now + kPendingJobInterval);
    if (now < member.job_request->since + kSlowJob) continue;
    member.job_request.reset();
    if (member.job_use == JobUse::TakeOver) {
      take_over(member, std::nullopt);
    } else {
      build_lost_outcome(member, std::nullopt);
    }
  }
}

}  // namespace dagward::worker
