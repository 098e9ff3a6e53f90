#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "dagward/os/socket.hpp"
#include "worker/attempt/runtimes.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/pool/pool_members.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kShortestSalvagePause = 20ms;
constexpr Duration kLongestSalvagePause = 250ms;
/// A worker that the kernel holds dies only once it is let go, and does nothing more before that.
constexpr Duration kKillPatience = 2s;

/// A worker makes these files only when it begins the attempt.
bool has_left_files(const Job& job) {
  return ::access(job.scratch.c_str(), F_OK) == 0 || ::access(job.log.c_str(), F_OK) == 0;
}

/// As much as the job tells of what a worker would have recorded.
Status assumed_record(const Job& job) {
  Status status{.attempt = job.key, .run_folder = job.run_folder, .boot = os::boot_id(), .scratch = job.scratch};
  runtime_for(job).write_handle(job, status);
  return status;
}

}  // namespace

void Pool::Members::adopt_all() {
  note_unrecorded(unrecorded_.read());
  std::map<os::Path, std::optional<WorkerProcess>> found;
  for (const os::Path& stem : stems_in(folder_)) found.try_emplace(stem);
  for (const WorkerProcess& worker : find_workers(folder_)) {
    const os::Path stem = folder_ / worker.name;
    if (worker.origin == Origin::ThisHome || found.contains(stem)) found[stem] = worker;
  }
  for (auto& [stem, worker] : found) adopt(stem, std::move(worker));
  look_for_frozen();
}

void Pool::Members::adopt(const os::Path& stem, std::optional<WorkerProcess> worker) {
  Member& member = members_.emplace_back();
  member.stem = stem;
  member.worker = std::move(worker);
  member.since = os::now().steady;
  ++unheard_;
  if (auto socket = os::connect_to(socket_path(stem))) {
    // The socket of a copy is dead, so this home has been moved, whatever is at its old path now.
    if (member.worker) member.worker->origin = Origin::ThisHome;
    listen_to(member, std::move(*socket));
  } else {
    disconnect(member);
  }
}

void Pool::Members::note_unrecorded(const std::optional<std::set<std::string>>& listed) {
  std::set<std::string> entries;
  for (auto& [key, attempt] : attempts_) {
    const std::string entry = UnrecordedList::entry_for(attempt.launch);
    attempt.is_unrecorded = attempt.is_unrecorded || !listed || listed->contains(entry);
    if (attempt.is_unrecorded) entries.insert(entry);
  }
  if (entries != listed) unrecorded_.write(entries);
}

void Pool::Members::notice_deleted_records() {
  if (!unrecorded_.read()) note_unrecorded(std::nullopt);
}

void Pool::Members::place_unplaced() {
  if (is_adopting()) return;
  for (auto& [key, attempt] : attempts_) {
    if (attempt.member == nullptr && !attempt.own_outcome && !attempt.job_request) place_again(attempt);
  }
}

void Pool::Members::place_again(Attempt& attempt) {
  const auto job = with_own_container_name(listener_.outline_job(attempt.launch));
  if (!job || !(attempt.is_unrecorded || has_left_files(*job))) return place(attempt);
  Member& member = members_.emplace_back();
  member.stem = new_stem();
  member.heard = true;
  member.status = {.attempt = job->key, .run_folder = job->run_folder};
  attempt.member = &member;
  disconnect(member, assumed_record(*job));
}

void Pool::Members::disconnect(Member& member, std::optional<Status> assumed) {
  member.watch.reset();
  member.channel.reset();
  std::erase(idle_, &member);
  member.disconnected_at = os::now().steady;
  member.salvage.emplace(member.stem, member.worker, std::move(assumed));
  salvage(member);
}

void Pool::Members::salvage(Member& member) {
  const Salvage::Impatience impatience{
      .for_own_worker = member.killed_at && os::now().steady >= *member.killed_at + kKillPatience,
      .for_other_home = member.stop_sent};
  thread_.post([this, &member, &salvage = *member.salvage, impatience, child = member.child] {
    Salvage::Progress progress;
    try {
      progress = salvage.advance(impatience);
      if (progress.is_over && child != 0) ::waitpid(child, nullptr, WNOHANG);
    } catch (const std::system_error& error) {
      // It is tried again, as a guess at what the worker did could run a task twice.
      if (!std::exchange(salvage_failed_, true))
        fmt::print(stderr, "cannot clear up after a worker: {}\n", error.what());
    }
    loop_.post([this, &member, progress = std::move(progress)]() mutable {
      if (progress.is_over) return weigh_record(member, std::move(progress.record));
      follow_record(member, std::move(progress.record));
    });
  });
}

void Pool::Members::follow_record(Member& member, std::optional<Status> record) {
  if (record && !record->outcome && !member.status.outcome && member.is_current(*record) &&
      (!member.heard || record->report != member.status.report || record->warning != member.status.warning)) {
    hear(member, std::move(*record));
  }
  const SteadyTime now = os::now().steady;
  to_salvage_.push_back(&member);
  if (salvage_timer_.is_set()) return;
  salvage_timer_.set(now + std::clamp((now - member.disconnected_at) / 4, kShortestSalvagePause, kLongestSalvagePause));
}

void Pool::Members::weigh_record(Member& member, std::optional<Status> record) {
  member.worker.reset();
  if (member.status.outcome) record = member.status;
  // It died with the order unread, so its record is of the attempt before; or else the record has been deleted.
  const bool is_unrecorded = member.status.attempt && (!record || record->attempt != member.status.attempt);
  if (Attempt* attempt = attempt_of(member); attempt != nullptr && is_unrecorded) {
    attempt->member = nullptr;
    notice_deleted_records();
    place_again(*attempt);
  }
  if (member.heard && (is_unrecorded || !member.status.attempt)) record.reset();
  if (is_unrecorded) member.status = {};
  if (!record || record->outcome || !runtime_for(*record).traits().outlives_worker)
    return prepare_to_read_remains(member, std::move(record).value_or(Status{}));
  orphans_.remove(std::move(*record), std::bind_front(&Members::hear, this, std::ref(member)),
                  std::bind_front(&Members::prepare_to_read_remains, this, std::ref(member)));
}

void Pool::Members::prepare_to_read_remains(Member& member, Status status) {
  const auto attempt = attempts_.find(status.attempt.value_or(AttemptKey{}));
  member.remains = std::move(status);
  if (attempt == attempts_.end() || member.remains.outcome) return read_remains(member, std::nullopt);
  request_job(attempt->second.launch, member.job_request, [this, &member](Result<Job> job) {
    read_remains(member, job ? std::optional(std::move(*job)) : std::nullopt);
  });
}

void Pool::Members::read_remains(Member& member, std::optional<Job> job) {
  thread_.post([this, &member, status = std::exchange(member.remains, {}), job = std::move(job)]() mutable {
    if (status.attempt && !status.outcome) status.outcome = lost_outcome(status, job);
    if (std::string left = remove_scratch(status.scratch); !left.empty()) status.warning = std::move(left);
    loop_.post([this, &member, status = std::move(status)]() mutable { conclude_salvage(member, std::move(status)); });
  });
}

void Pool::Members::conclude_salvage(Member& member, Status status) {
  if (auto& outcome = status.outcome; member.ending && outcome && outcome->reason == Reason::Lost) {
    outcome->stopped = member.ending->stopped;
    outcome->reason = member.ending->reason;
    outcome->cause = member.ending->cause;
  }
  member.salvaged = true;
  hear(member, std::move(status));
}

}  // namespace dagward::worker
