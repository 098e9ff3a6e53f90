#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "worker/pool/local_pool.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kLongestTimeBetweenLooks = 10s;

}  // namespace

void LocalPool::schedule_freeze_check() {
  if (!look_timer_.is_set()) look_timer_.set(os::now().steady + FrozenWorkerDetector::kInterval);
}

void LocalPool::look_for_frozen() {
  const SteadyTime now = os::now().steady;
  for (PooledWorker& member : members_) {
    if (!member.is_awaited()) continue;
    schedule_freeze_check();
    if (now >= member.next_look) look_at(member, now);
  }
}

void LocalPool::look_at(PooledWorker& member, SteadyTime now) {
  const os::Process& process = member.worker->process;
  const bool was_stopped = member.detector.is_stopped();
  const bool was_frozen = member.detector.is_frozen();
  member.detector.look_at(process);
  if (member.detector.is_stopped()) {
    os::signal_process(process, SIGCONT);
    if (!was_stopped) warn(member, fmt::format("its worker (pid {}) was stopped, and is continued", process.pid));
  }
  // The worker of an old attempt is checked seldom, so that 500 sleeping tasks cost next to nothing.
  const bool is_urgent = member.detector.is_suspect() || member.stop_sent || member.retired;
  member.next_look = is_urgent ? now : now + std::min((now - member.since) / 4, kLongestTimeBetweenLooks);
  if (const Attempt* attempt = attempt_of(member))
    member.next_look = std::min(member.next_look, deadline_of(attempt->assignment, member.since));
  if (!member.detector.is_frozen()) return;
  if (!was_frozen) {
    warn(member, fmt::format("its worker (pid {}) is frozen; it is killed if the attempt times out or is cancelled",
                             process.pid));
  }
  deal_with_frozen(member, now);
}

void LocalPool::deal_with_frozen(PooledWorker& member, SteadyTime now) try {
  const os::Fd file = open_record_of(*member.worker);
  auto record = file ? read_record(file) : read_record(member.stem);
  if (record && !record->outcome && member.is_current(*record)) {
    if (!member.is_status_known) take_in_status(member, std::move(*record));
    if (member.stop_sent) {
      member.ending = {.stopped = true};
    } else if (const Attempt* attempt = attempt_of(member)) {
      member.ending = overdue_outcome(attempt->assignment, member.since, member.detector.standstill(), now);
    }
    if (!member.ending) return;
  }
  kill_with_descendants(member.worker->process);
  member.killed_at = now;
  if (member.channel) disconnect(member);
} catch (const std::system_error& error) {
  warn(member, fmt::format("cannot end its frozen worker: {}", error.what()));
}

}  // namespace dagward::worker
