#include "worker/pool/local_pool.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ranges>
#include <system_error>

#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"
#include "dagward/os/spawn.hpp"
#include "worker/files/scratch.hpp"
#include "worker/files/worker_files.hpp"
#include "worker/pool/reconcile.hpp"
#include "worker/pool/survivors.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kIdleLife = 30s;

/// Returns when an adopted worker's task started. A container's record does not tell, so its time counts from now.
SteadyTime start_of(const Status& status) {
  const std::int64_t ticks = status.leader == 0 ? 0 : os::ticks_since_boot() - status.leader_start_time;
  return os::now().steady - (Duration(1s) * ticks / ::sysconf(_SC_CLK_TCK));
}

}  // namespace

LocalPool::LocalPool(os::Loop& loop, os::Path folder, Listener listener, bool is_in_service)
    : loop_(loop),
      folder_(std::move(folder)),
      program_(os::open_file(os::own_executable().parent_path() / kWorkerName, O_RDONLY)),
      is_in_service_(is_in_service),
      cgroup_(BudgetCgroup::make(loop, "dagward" + name_suffix(), is_in_service)),
      listener_(std::move(listener)),
      idle_timer_(loop, [this] { retire_idle(); }),
      look_timer_(loop, [this] { look_for_frozen(); }),
      job_timer_(loop, [this] { look_at_job_requests(); }),
      recovery_timer_(loop, [this] {
        for (PooledWorker* member : std::exchange(to_recover_, {})) advance_recovery(*member);
      }) {}

LocalPool::~LocalPool() {
  if (cgroup_ && attempts_.empty()) cgroup_->remove();
}

void LocalPool::reconcile(std::vector<Assignment> live) {
  keep_only_live(attempts_, std::move(live));
  for (auto& [key, attempt] : attempts_) {
    if (attempt.is_prepared) let_go(attempt);
  }
  if (!std::exchange(adopted_, true)) adopt_all();
  for (auto next = members_.begin(); next != members_.end();) {
    if (PooledWorker& member = *next++; member.status.attempt) review(member);
  }
  for (const auto& [key, attempt] : attempts_) {
    if (attempt.own_outcome) listener_.outcome(*attempt.own_outcome);
  }
  place_unplaced();
}

void LocalPool::settle(std::span<const AttemptKey> keys) {
  for (const AttemptKey key : keys) {
    const auto attempt = attempts_.extract(key);
    if (attempt && attempt.mapped().member != nullptr) release(*attempt.mapped().member, Flush::Later);
  }
  newly_idle_ += keys.size();
}

void LocalPool::start(std::vector<Assignment> assignments) {
  for (Assignment& each : assignments) {
    const AttemptKey key = each.key;
    if (const auto prepared = attempts_.find(key); prepared != attempts_.end() && prepared->second.is_prepared) {
      let_go(prepared->second);
    } else {
      place(attempts_.emplace(key, Attempt{std::move(each)}).first->second);
    }
  }
  for (PooledWorker* member : idle_ | std::views::reverse | std::views::take(std::exchange(newly_idle_, 0))) {
    if (member->channel) member->channel->flush();
  }
}

void LocalPool::let_go(Attempt& prepared) {
  prepared.is_prepared = false;
  send(*prepared.member, {.go = prepared.assignment.key});
  // The attempt may have failed to start, or have lost its worker.
  review(*prepared.member);
}

void LocalPool::stop(AttemptKey key) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end()) return;
  Attempt& attempt = found->second;
  attempt.assignment.is_stop_wanted = true;
  if (attempt.member != nullptr) send_stop(*attempt.member);
  if (attempt.job_request) end_without_worker(attempt, {.stopped = true});
}

void LocalPool::set_memory_budget(Bytes budget) {
  memory_budget_ = budget;
  if (cgroup_) cgroup_->set_budget(budget);
}

bool LocalPool::is_adopting() const { return unknown_statuses_ > 0; }

bool LocalPool::has_strays() const { return !strays_.empty(); }

bool LocalPool::has_unfinished_attempts() const {
  // An earlier daemon's workers are not heard before the first `reconcile`, so their records are read instead.
  try {
    if (!adopted_) return has_living_tasks(folder_);
  } catch (const std::system_error&) {
    return true;
  }
  return std::ranges::any_of(
      members_, [](const PooledWorker& member) { return member.status.attempt && !member.status.outcome; });
}

os::Path LocalPool::new_stem() const { return folder_ / fmt::format("{:016x}", os::random_number()); }

PooledWorker& LocalPool::spawn_member() {
  notice_deleted_records();
  PooledWorker& member = members_.emplace_back();
  member.stem = new_stem();
  try {
    spawn_worker(member);
    return member;
  } catch (const std::system_error&) {
    remove_worker_files(member.stem);
    members_.pop_back();
    throw;
  }
}

void LocalPool::spawn_worker(PooledWorker& member) {
  const os::Path& stem = member.stem;
  os::Fd listener = os::listen_at(socket_path(stem), 0600);
  auto socket = os::connect_to(socket_path(stem));
  if (!socket) throw std::system_error(socket.error(), std::generic_category(), "cannot reach a new worker");
  const os::Fd nothing = os::open_file("/dev/null", O_RDWR);
  const os::Fd errors = os::try_open(folder_ / "errors.log", O_WRONLY | O_CREAT | O_APPEND);
  std::vector<std::string> arguments{std::string(kWorkerName), stem};
  if (is_in_service_) arguments.push_back(folder_number(home_of(stem)));
  const pid_t child = os::spawn({.argv = std::move(arguments),
                                 .program = fmt::format("/proc/self/fd/{}", kListenerFd + 1),
                                 .descriptors = {nothing.get(), nothing.get(), (errors ? errors : nothing).get(),
                                                 listener.get(), program_.get()}});
  // Closing the listener frees a descriptor for reading `/proc`, even if the daemon has no other to spare.
  listener = {};
  auto process = os::find_process(child);
  member.child = child;
  member.is_status_known = true;
  if (process) member.worker = {std::move(*process), stem};
  listen_to(member, std::move(*socket));
}

void LocalPool::listen_to(PooledWorker& member, os::Fd socket) {
  member.channel.emplace(loop_, Channel(std::move(socket)), [this, &member] { receive(member); });
}

void LocalPool::send(PooledWorker& member, const Order& order, Flush when) {
  if (!member.channel) return;
  member.channel->get().queue(encode(order));
  if (when == Flush::Now) member.channel->flush();
}

void LocalPool::send_stop(PooledWorker& member) {
  member.stop_sent = true;
  member.next_look = std::min(member.next_look, os::now().steady + FrozenWorkerDetector::kInterval);
  if (member.channel) return send(member, {.stop = member.status.attempt});
  if (!member.is_own_process() || member.killed_at) return;
  member.ending = {.stopped = true};
  os::signal_process(member.worker->process, SIGTERM);
}

void LocalPool::receive(PooledWorker& member) {
  if (!member.channel) return;
  const bool connected = member.channel->get().receive();
  while (auto status = member.channel->get().next(take_status)) {
    if (!member.is_current(*status)) continue;
    const bool has_ended = status->outcome && !member.status.outcome;
    take_in_status(member, std::move(*status));
    if (has_ended && !member.status.keeps_scratch) warn_of_undeleted_scratch(member);
  }
  if (!connected) disconnect(member);
}

void LocalPool::warn_of_undeleted_scratch(const PooledWorker& member) {
  const Attempt* attempt = attempt_of(member);
  if (attempt == nullptr || member.status.scratch.empty() || !is_partly_removed(member.status.scratch)) return;
  thread_.post([this, assignment = attempt->assignment, scratch = member.status.scratch] {
    const std::string left = remove_scratch(scratch);
    if (!left.empty()) loop_.post([this, assignment, left] { warn(assignment, left); });
  });
}

void LocalPool::take_in_status(PooledWorker& member, Status status) {
  const bool was_awaited = !std::exchange(member.is_status_known, true);
  const bool warns = status.warning != member.status.warning;
  if (was_awaited) member.since = start_of(status);
  member.status = std::move(status);
  if (warns && !member.status.warning.empty()) warn(member, member.status.warning);
  schedule_memory_check(member);
  review(member);
  if (was_awaited && --unknown_statuses_ == 0) place_unplaced();
  listener_.changed();
}

Attempt* LocalPool::attempt_of(const PooledWorker& member) {
  const auto found = attempts_.find(member.status.attempt.value_or(AttemptKey{}));
  return found != attempts_.end() && found->second.assignment.run_folder == member.status.run_folder ? &found->second
                                                                                                     : nullptr;
}

void LocalPool::review(PooledWorker& member) {
  const Status& status = member.status;
  Attempt* attempt = attempt_of(member);
  if (attempt == nullptr && status.attempt && !status.outcome) {
    strays_.insert(&member);
    send_stop(member);
  } else if (attempt == nullptr) {
    release(member);
  } else if (!attempt->is_prepared) {
    attempt->job_request.reset();
    if (std::exchange(attempt->member, &member) == nullptr && attempt->assignment.is_stop_wanted) send_stop(member);
    if (status.report) listener_.report(*status.report);
    if (status.outcome) listener_.outcome(*status.outcome);
  }
}

void LocalPool::release(PooledWorker& member, Flush when) {
  strays_.erase(&member);
  if (member.status.attempt) send(member, {.forget = member.status.attempt}, member.child == 0 ? Flush::Now : when);
  member.status = {};
  if (member.is_recovered) {
    remove_worker_files(member.stem);
    members_.remove_if([&](const PooledWorker& each) { return &each == &member; });
  } else if (member.child == 0) {
    // An adopted worker may be of another build, so it gets no new attempt.
    retire(member);
  } else if (member.channel) {
    member.since = os::now().steady;
    idle_.push_back(&member);
    if (!idle_timer_.is_set()) idle_timer_.set(member.since + kIdleLife);
  }
}

void LocalPool::retire(PooledWorker& member) {
  member.retired = true;
  schedule_freeze_check();
  if (member.channel) ::shutdown(member.channel->get().fd(), SHUT_WR);
}

void LocalPool::retire_idle() {
  for (; !idle_.empty() && idle_.front()->since + kIdleLife <= os::now().steady + 1s; idle_.pop_front())
    retire(*idle_.front());
  if (!idle_.empty()) idle_timer_.set(idle_.front()->since + kIdleLife);
}

void LocalPool::assign(PooledWorker& member, Job job, bool is_prepared) {
  // A worker sends no status for a mere start, and the pool may have to measure the task before it hears of it.
  member.status = {.attempt = job.key, .run_folder = job.run_folder, .cgroup = job.cgroup};
  member.since = os::now().steady;
  member.next_look = {};
  member.detector = {};
  member.stop_sent = false;
  member.is_killed_for_memory = false;
  mark_worker(member.child, job);
  Order order;
  (is_prepared ? order.prepare : order.run) = std::move(job);
  send(member, order);
  schedule_freeze_check();
}

void LocalPool::warn(const PooledWorker& member, const std::string& text) {
  if (const Attempt* attempt = attempt_of(member)) warn(attempt->assignment, text);
}

void LocalPool::warn(const Assignment& assignment, const std::string& text) const {
  listener_.warning(fmt::format("{}: {}", assignment.label, text));
}

std::unique_ptr<Pool> make_local_pool(os::Loop& loop, const os::Path& folder, Pool::Listener listener) {
  return std::make_unique<LocalPool>(loop, folder, std::move(listener), false);
}

}  // namespace dagward::worker
