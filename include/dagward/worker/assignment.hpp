#pragma once

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// What a pool must know of an attempt at all times. Unlike the attempt's job, it takes no look-up and has no secret.
struct Assignment {
  AttemptKey key;
  std::string run_folder;
  std::string label;  ///< It names the attempt's run and task, for the daemon's log.
  Duration timeout{};
  std::optional<Duration> stall_timeout;
  std::optional<SteadyTime> run_deadline;
  std::optional<SteadyTime> poll_deadline;

  // These are the same as in the job, and find what the attempt has left if no worker has a record of it.
  std::string log;
  std::string scratch;
  std::optional<ContainerHandle> container;

  /// Whether to send the attempt if no worker has a record of it. Otherwise such an attempt counts as lost.
  bool may_send = true;
  bool is_stop_wanted = false;

  bool operator==(const Assignment&) const = default;
};

}  // namespace dagward::worker
