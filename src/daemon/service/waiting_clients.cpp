#include "daemon/service/waiting_clients.hpp"

#include <fmt/core.h>

#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// This is well below a server's limit on connections, so that waiters never shut other requests out.
constexpr std::size_t kMostWaiters = 4096;

}  // namespace

WaitingClients::WaitingClients(os::Loop& loop, EngineDriver& driver)
    : loop_(loop), driver_(driver), timer_(loop, [this] { on_deadline(); }) {}

api::CancelWait WaitingClients::add(Subject subject, Duration patience, Done done) {
  const Key key{subject, os::now().steady + patience, ++last_serial_};
  loop_.post([this, key, done = std::move(done)]() mutable { insert(key, std::move(done)); });
  return [this, key] {
    loop_.post([this, key] {
      waiters_.erase(key);
      deadlines_.erase({key.deadline, key});
      set_timer();
    });
  };
}

void WaitingClients::insert(const Key& key, Done done) {
  if (waiters_.size() >= kMostWaiters) {
    return done(refuse(Refusal::Kind::Unavailable,
                       fmt::format("the limit of {} waiting clients is reached; try again", kMostWaiters)));
  }
  waiters_.emplace(key, std::move(done));
  deadlines_.emplace(key.deadline, key);
  set_timer();
  unchecked_.insert(key.subject);
  submit_check();
}

void WaitingClients::check_all() {
  for (auto each = waiters_.begin(); each != waiters_.end();
       each = waiters_.upper_bound({each->first.subject, SteadyTime::max()})) {
    unchecked_.insert(each->first.subject);
  }
  submit_check();
}

void WaitingClients::on_deadline() {
  const SteadyTime now = os::now().steady;
  for (; !deadlines_.empty() && deadlines_.begin()->first <= now; deadlines_.erase(deadlines_.begin()))
    unchecked_.insert(deadlines_.begin()->second.subject);
  set_timer();
  submit_check();
}

void WaitingClients::set_timer() {
  timer_.set(deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first));
}

// The check goes through the driver, so that nobody hears of an end that is not committed.
void WaitingClients::submit_check() {
  if (unchecked_.empty() || std::exchange(is_check_submitted_, true)) return;
  const auto finished = std::make_shared<std::optional<std::vector<Group>>>();
  driver_.submit([this, finished](engine::Engine& engine, Instant) { *finished = take_finished(engine); },
                 [this, finished](const Answer<>& committed) {
                   // While the database is away, the driver refuses the check without running it.
                   if (!*finished) *finished = take_unchecked();
                   for (const Group& group : **finished) {
                     const Result result = committed ? Result(group.progress) : std::unexpected(committed.error());
                     for (const Done& done : group.waiters) done(result);
                   }
                 });
}

std::vector<WaitingClients::Group> WaitingClients::take_finished(const engine::Engine& engine) {
  is_check_submitted_ = false;
  const SteadyTime now = os::now().steady;
  std::vector<Group> groups;
  for (const Subject subject : std::exchange(unchecked_, {})) {
    const bool is_run = subject.kind == Kind::Run;
    const bool goes_on = is_run ? engine.is_active(subject.id) : engine.is_backfilling(subject.id);
    std::vector<Done> waiters = take(subject, goes_on ? now : SteadyTime::max());
    if (!waiters.empty()) groups.push_back({std::move(waiters), is_run ? engine.progress(subject.id) : std::nullopt});
  }
  return groups;
}

std::vector<WaitingClients::Group> WaitingClients::take_unchecked() {
  is_check_submitted_ = false;
  std::vector<Group> groups;
  for (const Subject subject : std::exchange(unchecked_, {})) groups.push_back({take(subject, SteadyTime::max())});
  return groups;
}

std::vector<WaitingClients::Done> WaitingClients::take(Subject subject, SteadyTime until) {
  std::vector<Done> taken;
  auto each = waiters_.lower_bound({subject, SteadyTime::min()});
  while (each != waiters_.end() && each->first.subject == subject && each->first.deadline <= until) {
    taken.push_back(std::move(each->second));
    deadlines_.erase({each->first.deadline, each->first});
    each = waiters_.erase(each);
  }
  set_timer();
  return taken;
}

}  // namespace dagward::daemon
