#include "worker/pool/worker_recovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "dagward/worker/outputs.hpp"
#include "worker/attempt/runtimes.hpp"
#include "worker/cgroup/attempt_cgroup.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/pool/survivors.hpp"

namespace dagward::worker {
namespace {

bool is_listening(const os::Path& stem) {
  const auto connection = os::connect_to(socket_path(stem));
  return connection || (connection.error() != ECONNREFUSED && connection.error() != ENOENT);
}

bool is_unfinished(const std::optional<Status>& record) { return record && !record->outcome; }

/// A `TMPDIR` lies in the home's `tmp`, or one folder further down.
os::Path home_named_in(const Status& record) {
  const os::Path parent = os::Path(record.scratch).parent_path();
  return (parent.filename() == "tmp" ? parent : parent.parent_path()).parent_path();
}

/// If the home that the record names is no longer there, this one has been moved and not copied.
bool is_of_other_home(const Status& record, const os::Path& stem) {
  const os::Path home = home_named_in(record);
  std::error_code error;
  return !home.empty() && std::filesystem::status(home, error).type() != std::filesystem::file_type::not_found &&
         !std::filesystem::equivalent(home, home_of(stem), error);
}

}  // namespace

std::set<os::Path> stems_in(const os::Path& folder) {
  std::set<os::Path> stems;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const os::Path stem = os::Path(entry.path()).replace_extension();
    if (entry.path() == unrecorded_path(folder)) continue;
    if (entry.path() == socket_path(stem) || entry.path() == record_path(stem)) stems.insert(stem);
  }
  if (absent && absent != std::errc::no_such_file_or_directory)
    throw std::system_error(absent, "cannot list " + folder.string());
  return stems;
}

// A worker that retires may remove its record at any moment.
std::optional<Status> read_record(const os::Path& stem) try {
  return parse_record(os::read_file(record_path(stem), 16 * kMiB));
} catch (const std::system_error& error) {
  if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::not_a_directory) throw;
  return std::nullopt;
}

WorkerRecovery::Progress WorkerRecovery::advance(NoLongerAwaited no_longer_awaited) {
  std::optional<Status> record = read_record(stem_);
  if (worker_ ? worker_->origin == Origin::OtherHome : record && is_of_other_home(*record, stem_))
    return follow_other_home(std::move(record), !no_longer_awaited.for_other_home);

  if (!no_longer_awaited.for_own_worker && ((worker_ && is_living(worker_->process)) || is_listening(stem_))) {
    if (os::Fd file = worker_ ? open_record_of(*worker_) : os::Fd()) held_record_ = std::move(file);
    return {.record = read_record(held_record_)};
  }
  // The record is read again, since only what is read after the worker has ended is final. If the record was deleted,
  // the worker may have written its result to the deleted file or to a new one.
  record = read_record(stem_);
  if (auto held = read_record(held_record_); held && !(record && record->outcome && record->attempt == held->attempt))
    record = std::move(held);
  if (!record) record = assumed_;
  if (is_unfinished(record) && kill_survivors(*record)) return {};
  std::erase_if(cgroups_, kill_and_remove_cgroup);
  if (!cgroups_.empty()) return {};
  if (record && record->outcome) {
    remove_scratch(record->scratch);
    if (!record->cgroup.empty()) remove_cgroup(record->cgroup);
  }
  return {true, std::move(record)};
}

/// The attempt counts as running for as long as it runs in the other home, so that no retry here runs beside it.
/// Its result is not taken, since the files that it wrote are there and not here.
WorkerRecovery::Progress WorkerRecovery::follow_other_home(std::optional<Status> copied, bool waits) const {
  if (!copied) return {.is_over = true};
  Status ours{.attempt = copied->attempt, .run_folder = copied->run_folder, .outcome = copied->outcome};
  if (ours.outcome) return {true, std::move(ours)};
  if (waits && worker_ && is_living(worker_->process)) {
    const auto current = read_record(open_record_of(*worker_));
    if (is_unfinished(current) && current->attempt == copied->attempt) return {.record = std::move(ours)};
  } else if (waits && !find_survivors(*copied).empty()) {
    return {.record = std::move(ours)};
  }
  ours.outcome = {.key = ours.attempt.value_or(AttemptKey{}),
                  .reason = Reason::Lost,
                  .cause = fmt::format("it ran in the home {}, of which this one is a copy",
                                       one_line(home_named_in(*copied).native()))};
  return {true, std::move(ours)};
}

Outcome lost_outcome(const Status& status, const std::optional<Job>& job) {
  Outcome outcome{.key = status.attempt.value_or(AttemptKey{}),
                  .reason = Reason::Lost,
                  .cause = status.boot == os::boot_id() ? "its worker died" : "the machine restarted while it ran",
                  .image_digest = status.image_digest};
  // Without a record, it is not even known whether the machine has restarted.
  const bool is_assumed = status.version == 0;
  if (is_assumed) outcome.cause = "it may have run, but its worker is gone and workers/ has no record of it";
  // After a power cut, the output file may be older than what was committed from it.
  if (!job || is_assumed || status.boot != os::boot_id()) return outcome;
  if (os::Fd file = os::try_open(output_path(status.scratch), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)) {
    OutputFile outputs(std::move(file), *job);
    outputs.read_all();
    outcome.outputs = outputs.lines().values();
  }
  return outcome;
}

bool has_living_tasks(const std::string& folder) {
  const auto is_busy = [](const WorkerProcess& worker) {
    return worker.origin == Origin::ThisHome && may_be_busy(worker);
  };
  const auto has_task = [](const os::Path& stem) {
    const auto record = read_record(stem);
    return is_unfinished(record) && !is_of_other_home(*record, stem) &&
           (is_listening(stem) || !find_survivors(*record).empty() || runtime_for(*record).may_be_running(*record));
  };
  return std::ranges::any_of(find_workers(folder), is_busy) || std::ranges::any_of(stems_in(folder), has_task);
}

}  // namespace dagward::worker
