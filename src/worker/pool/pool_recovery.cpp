#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "dagward/os/socket.hpp"
#include "worker/attempt/runtimes.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/pool/local_pool.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kShortestRecoveryPause = 20ms;
constexpr Duration kLongestRecoveryPause = 250ms;
/// A worker that the kernel holds dies only once it is let go, and does nothing more before that.
constexpr Duration kKillPatience = 2s;

/// A worker makes these files only when it begins the attempt.
bool has_left_files(const Assignment& attempt) {
  return ::access(attempt.scratch.c_str(), F_OK) == 0 || ::access(attempt.log.c_str(), F_OK) == 0;
}

}  // namespace

void LocalPool::adopt_all() {
  note_unrecorded(unrecorded_.read());
  std::map<os::Path, std::optional<WorkerProcess>> found;
  for (const os::Path& stem : stems_in(folder_)) found.try_emplace(stem);
  for (const WorkerProcess& worker : find_workers(folder_)) {
    const os::Path stem = folder_ / worker.stem.filename();
    if (worker.origin == Origin::ThisHome || found.contains(stem)) found[stem] = worker;
  }
  for (auto& [stem, worker] : found) adopt(stem, std::move(worker));
  look_for_frozen();
}

void LocalPool::adopt(const os::Path& stem, std::optional<WorkerProcess> worker) {
  PooledWorker& member = members_.emplace_back();
  member.stem = stem;
  member.worker = std::move(worker);
  member.since = os::now().steady;
  ++unknown_statuses_;
  if (auto socket = os::connect_to(socket_path(stem))) {
    // A copied socket leads nowhere. So a worker that answers here is this home's, even if the home has been moved.
    if (member.worker) member.worker->origin = Origin::ThisHome;
    listen_to(member, std::move(*socket));
  } else {
    disconnect(member);
  }
}

void LocalPool::note_unrecorded(const std::optional<std::set<std::string>>& listed) {
  std::set<std::string> entries;
  for (auto& [key, attempt] : attempts_) {
    const std::string entry = UnrecordedAttemptsFile::entry_for(attempt.assignment);
    attempt.is_unrecorded = attempt.is_unrecorded || !listed || listed->contains(entry);
    if (attempt.is_unrecorded) entries.insert(entry);
  }
  if (entries != listed) unrecorded_.write(entries);
}

void LocalPool::notice_deleted_records() {
  if (!unrecorded_.read()) note_unrecorded(std::nullopt);
}

void LocalPool::place_unplaced() {
  if (is_adopting()) return;
  for (auto& [key, attempt] : attempts_) {
    if (attempt.member == nullptr && !attempt.own_outcome && !attempt.job_request) place_again(attempt);
  }
}

void LocalPool::place_again(Attempt& attempt) {
  const Assignment& assignment = attempt.assignment;
  if (!attempt.is_unrecorded && !has_left_files(assignment)) return place(attempt);
  PooledWorker& member = members_.emplace_back();
  member.stem = new_stem();
  member.is_status_known = true;
  member.status = {.attempt = assignment.key, .run_folder = assignment.run_folder};
  attempt.member = &member;
  // This is the record that a worker would have written, as far as it can be known.
  Status assumed = member.status;
  assumed.boot = os::boot_id();
  assumed.scratch = assignment.scratch;
  assumed.container = assignment.container;
  if (assumed.container) assumed.container->name += name_suffix();
  if (cgroup_ && assumed.container) assumed.cgroup = cgroup_->folder() / os::Path(assignment.scratch).filename();
  disconnect(member, std::move(assumed));
}

std::vector<os::Path> LocalPool::cgroups_without_worker() const {
  std::set<os::Path> found;
  std::error_code gone;
  if (!cgroup_) return {};
  for (std::filesystem::directory_iterator entry(cgroup_->folder(), gone), end; entry != end; entry.increment(gone)) {
    if (entry->path().filename().native().starts_with(kWorkerCgroup)) found.insert(entry->path());
  }
  for (const PooledWorker& member : members_) {
    if (member.worker || member.channel) found.erase(cgroup_for(member));
  }
  return {found.begin(), found.end()};
}

void LocalPool::disconnect(PooledWorker& member, std::optional<Status> assumed) {
  member.channel.reset();
  std::erase(idle_, &member);
  member.disconnected_at = os::now().steady;
  // Without a record, nothing tells which worker had the attempt.
  std::vector<os::Path> cgroups = assumed ? cgroups_without_worker() : std::vector<os::Path>();
  member.recovery.emplace(member.stem, member.worker, std::move(assumed), std::move(cgroups));
  advance_recovery(member);
}

void LocalPool::advance_recovery(PooledWorker& member) {
  const WorkerRecovery::NoLongerAwaited no_longer_awaited{
      .for_own_worker = member.killed_at && os::now().steady >= *member.killed_at + kKillPatience,
      .for_other_home = member.stop_sent};
  thread_.post([this, &member, &recovery = *member.recovery, no_longer_awaited, child = member.child] {
    WorkerRecovery::Progress progress;
    try {
      progress = recovery.advance(no_longer_awaited);
      if (progress.is_over && child != 0) ::waitpid(child, nullptr, WNOHANG);
    } catch (const std::system_error& error) {
      // The check is repeated later, because a guess at what the worker did could run a task twice.
      if (!std::exchange(recovery_failed_, true))
        fmt::print(stderr, "cannot clear up after a worker: {}\n", error.what());
    }
    loop_.post([this, &member, progress = std::move(progress)]() mutable {
      if (progress.is_over) return take_final_record(member, std::move(progress.record));
      follow_record(member, std::move(progress.record));
    });
  });
}

void LocalPool::follow_record(PooledWorker& member, std::optional<Status> record) {
  if (record && !record->outcome && !member.status.outcome && member.is_current(*record) &&
      (!member.is_status_known || record->report != member.status.report || record->warning != member.status.warning)) {
    take_in_status(member, std::move(*record));
  }
  const SteadyTime now = os::now().steady;
  to_recover_.push_back(&member);
  if (recovery_timer_.is_set()) return;
  recovery_timer_.set(now +
                      std::clamp((now - member.disconnected_at) / 4, kShortestRecoveryPause, kLongestRecoveryPause));
}

void LocalPool::take_final_record(PooledWorker& member, std::optional<Status> record) {
  member.worker.reset();
  if (member.status.outcome) record = member.status;
  // A worker that died before reading its order has a record of the attempt before, and a record can also be deleted.
  const bool is_unrecorded = member.status.attempt && (!record || record->attempt != member.status.attempt);
  if (Attempt* attempt = attempt_of(member); attempt != nullptr && is_unrecorded) {
    attempt->member = nullptr;
    notice_deleted_records();
    if (attempt->is_prepared) {
      attempts_.erase(AttemptKey(attempt->assignment.key));
    } else {
      place_again(*attempt);
    }
  }
  if (member.is_status_known && (is_unrecorded || !member.status.attempt)) record.reset();
  if (is_unrecorded) member.status = {};
  if (!record || record->outcome || !runtime_for(*record).traits().outlives_worker)
    return request_job_of_dead_worker(member, std::move(record).value_or(Status{}));
  if (record->runtime_id.empty() || record->boot != os::boot_id() || member.ending)
    return remove_orphan(member, std::move(*record));
  member.last_record = *record;
  take_in_status(member, std::move(*record));
  Attempt* attempt = attempt_of(member);
  if (attempt == nullptr || attempt->take_overs_left-- <= 0) return take_over(member, std::nullopt);
  member.job_use = JobUse::TakeOver;
  request_job(attempt->assignment.key, member.job_request, [this, &member](Result<Job> job) {
    take_over(member, job ? std::optional(std::move(*job)) : std::nullopt);
  });
}

void LocalPool::take_over(PooledWorker& member, std::optional<Job> job) {
  member.job_use = JobUse::ReadOutputs;
  Status record = std::exchange(member.last_record, {});
  const Attempt* attempt = attempt_of(member);
  if (!job || !job->container || !record.container || attempt == nullptr || attempt->assignment.is_stop_wanted)
    return remove_orphan(member, std::move(record));
  // The configuration may name another engine by now.
  job->container->handle = *record.container;
  const SteadyTime started_at = record.started_at.value_or(os::now().steady);
  // The timeout counts from the start, and a poll's deadline has been turned into one that counts from now.
  job->timeout = attempt->assignment.poll_deadline.value_or(started_at + job->timeout) - started_at;
  job->take_over = {started_at, record.runtime_id, record.image_digest, record.report, record.container_cgroup};
  try {
    spawn_worker(member);
  } catch (const std::system_error&) {
    return remove_orphan(member, std::move(record));
  }
  warn(member, "its worker died, and a new one takes its container over");
  member.recovery.reset();
  assign(member, std::move(*job));
  member.since = started_at;
}

void LocalPool::remove_orphan(PooledWorker& member, Status record) {
  orphans_.remove(std::move(record), std::bind_front(&LocalPool::take_in_status, this, std::ref(member)),
                  std::bind_front(&LocalPool::request_job_of_dead_worker, this, std::ref(member)));
}

void LocalPool::request_job_of_dead_worker(PooledWorker& member, Status status) {
  const auto attempt = attempts_.find(status.attempt.value_or(AttemptKey{}));
  member.last_record = std::move(status);
  if (attempt == attempts_.end() || member.last_record.outcome) return build_lost_outcome(member, std::nullopt);
  request_job(attempt->first, member.job_request, [this, &member](Result<Job> job) {
    build_lost_outcome(member, job ? std::optional(std::move(*job)) : std::nullopt);
  });
}

void LocalPool::build_lost_outcome(PooledWorker& member, std::optional<Job> job) {
  thread_.post([this, &member, status = std::exchange(member.last_record, {}), job = std::move(job)]() mutable {
    if (status.attempt && !status.outcome) status.outcome = lost_outcome(status, job);
    if (std::string left = remove_scratch(status.scratch); !left.empty()) status.warning = std::move(left);
    loop_.post([this, &member, status = std::move(status)]() mutable { finish_recovery(member, std::move(status)); });
  });
}

void LocalPool::finish_recovery(PooledWorker& member, Status status) {
  if (auto& outcome = status.outcome; member.ending && outcome && outcome->reason == Reason::Lost) {
    outcome->stopped = member.ending->stopped;
    outcome->reason = member.ending->reason;
    outcome->cause = member.ending->cause;
  }
  member.is_recovered = true;
  take_in_status(member, std::move(status));
}

}  // namespace dagward::worker
