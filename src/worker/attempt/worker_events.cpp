#include "worker/attempt/worker_events.hpp"

#include <poll.h>

#include <array>

namespace dagward::worker {
namespace {

/// A task that makes orphans without pause raises SIGCHLD as fast as it is taken. The rest wait for the next turn.
constexpr std::size_t kMostSignalsAtOnce = 8;

}  // namespace

WorkerEvents wait_for_events(os::Signals& signals, const RunningAttempt* attempt, const std::optional<Channel>& daemon,
                             int listener, std::optional<SteadyTime> wakeup) {
  const auto daemon_events = static_cast<short>(daemon && daemon->has_unsent() ? POLLIN | POLLOUT : POLLIN);
  std::array<pollfd, 4> waits{{{signals.fd(), POLLIN, 0},
                               {attempt != nullptr ? attempt->log_fd() : -1, POLLIN, 0},
                               {daemon ? daemon->fd() : -1, daemon_events, 0},
                               {listener, POLLIN, 0}}};
  if (attempt != nullptr) wakeup = std::min(attempt->next_wakeup(), wakeup.value_or(SteadyTime::max()));
  ::poll(waits.data(), waits.size(), os::poll_timeout(wakeup));
  WorkerEvents events{
      .has_log = waits[1].revents != 0, .has_orders = waits[2].revents != 0, .has_caller = waits[3].revents != 0};
  while (waits[0].revents != 0 && events.signals.size() < kMostSignalsAtOnce) {
    const auto signal = signals.take();
    if (!signal) break;
    events.signals.push_back(*signal);
  }
  return events;
}

}  // namespace dagward::worker
