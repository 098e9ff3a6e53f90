#pragma once

#include <functional>
#include <string>

#include "dagward/engine/engine.hpp"

namespace dagward::daemon {

/// Gives the driver the time, its turns on the loop, and all else that differs from one execution to the next. The
/// simulation replaces it, so that a seed decides everything.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  /// Names the machine's present boot. Steady times from another boot mean nothing.
  [[nodiscard]] virtual std::string boot_id() const = 0;
  virtual std::uint64_t random_seed() = 0;

  /// Calls back on the loop, after the events that have already arrived.
  virtual void post(std::function<void()> callback) = 0;
  /// Calls back when either time is reached, and also when the wall clock is set while a wall time is awaited. There
  /// is one alarm, so each call replaces the one before.
  virtual void set_alarm(engine::Wakeups due, std::function<void()> callback) = 0;
};

}  // namespace dagward::daemon
