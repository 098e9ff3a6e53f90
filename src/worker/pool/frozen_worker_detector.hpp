#pragma once

#include <optional>

#include "dagward/os/process.hpp"
#include "dagward/worker/assignment.hpp"

namespace dagward::worker {

/// Tells a worker that is frozen from one that is slow. A worker on a loaded machine is ready to run, or has run since
/// the last look; a frozen one does neither, though it is woken. It counts looks and not time, so a machine that was
/// suspended, together with the daemon, makes no worker seem frozen.
class FrozenWorkerDetector {
 public:
  /// The least time between two looks.
  static constexpr Duration kInterval = 1s;

  /// Also wakes the worker if it has not run since the last look.
  void look_at(const os::Process& worker);

  /// Whether a signal had stopped the worker at the last look. SIGCONT undoes that.
  [[nodiscard]] bool is_stopped() const { return state_ == 'T'; }
  [[nodiscard]] bool is_suspect() const { return idle_looks_ > 0; }
  [[nodiscard]] bool is_frozen() const;
  /// Returns a time for which the worker has certainly not run.
  [[nodiscard]] Duration standstill() const { return idle_looks_ * kInterval; }

 private:
  char state_ = 'R';
  std::string switches_;
  int idle_looks_ = 0;
};

/// Returns when a healthy worker would stop the attempt for one of its timeouts.
SteadyTime deadline_of(const Assignment& task, SteadyTime started);

/// Returns the outcome that a healthy worker would have given the attempt by now, or nothing if it would still run.
std::optional<Outcome> overdue_outcome(const Assignment& task, SteadyTime started, Duration standstill, SteadyTime now);

/// Returns the pids of this folder's workers that do not run when they are woken. If there is one, the call takes two
/// seconds.
std::vector<pid_t> find_unresponsive_workers(const std::string& folder);

}  // namespace dagward::worker
