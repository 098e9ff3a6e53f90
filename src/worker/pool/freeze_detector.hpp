#pragma once

#include <optional>

#include "dagward/model/attempt.hpp"
#include "dagward/os/process.hpp"

namespace dagward::worker {

/// Tells a worker that is frozen from one that is slow. A worker on a loaded machine is ready to run, or has run since
/// the last look; a frozen one does neither, though it is woken. It counts looks and not time, so a machine that was
/// suspended, together with the daemon, makes no worker seem frozen.
class FreezeDetector {
 public:
  /// The least time between two looks.
  static constexpr Duration kInterval = 1s;

  /// Also wakes the worker if it has not run since the last look.
  void look_at(const os::Process& worker);

  /// At the last look a signal had stopped it, which SIGCONT undoes.
  [[nodiscard]] bool is_stopped() const { return state_ == 'T'; }
  [[nodiscard]] bool is_suspect() const { return idle_looks_ > 0; }
  [[nodiscard]] bool is_frozen() const;
  /// It has not run for at least this long.
  [[nodiscard]] Duration standstill() const { return idle_looks_ * kInterval; }

 private:
  char state_ = 'R';
  std::string switches_;
  int idle_looks_ = 0;
};

/// When the attempt's worker would stop it by itself.
SteadyTime deadline_of(const Launch& launch, SteadyTime started);

/// How a worker that has stood still for so long would have ended the attempt by now; nothing if it would not have.
std::optional<Outcome> overdue_outcome(const Launch& launch, SteadyTime started, Duration standstill, SteadyTime now);

}  // namespace dagward::worker
