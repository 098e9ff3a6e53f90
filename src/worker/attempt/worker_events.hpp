#pragma once

#include <optional>
#include <vector>

#include "dagward/os/signals.hpp"
#include "worker/attempt/running_attempt.hpp"
#include "worker/protocol/channel.hpp"

namespace dagward::worker {

/// What has woken a worker, on the machine or in a pod.
struct WorkerEvents {
  std::vector<int> signals;
  bool has_log = false;     ///< The task has printed something.
  bool has_orders = false;  ///< The daemon's channel can be read or written, or is closed.
  bool has_caller = false;  ///< A connection waits at the listener.
};

/// Waits until something happens, the attempt has something due, or `wakeup` has come. `attempt` may be null.
WorkerEvents wait_for_events(os::Signals& signals, const RunningAttempt* attempt, const std::optional<Channel>& daemon,
                             int listener, std::optional<SteadyTime> wakeup);

}  // namespace dagward::worker
