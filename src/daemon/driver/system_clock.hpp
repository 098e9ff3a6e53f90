#pragma once

#include "daemon/driver/clock.hpp"
#include "dagward/os/loop.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {

/// The machine's own clocks, with timers on the daemon's loop.
class SystemClock : public Clock {
 public:
  explicit SystemClock(os::Loop& loop) : loop_(loop) {}

  [[nodiscard]] Instant now() const override { return os::now(); }
  [[nodiscard]] std::string boot_id() const override { return os::boot_id(); }
  std::uint64_t random_seed() override { return os::random_number(); }

  void post(std::function<void()> callback) override { loop_.post(std::move(callback)); }

  void set_alarm(engine::Wakeups due, std::function<void()> callback) override {
    on_alarm_ = std::move(callback);
    wall_timer_.set(due.wall);
    steady_timer_.set(due.steady);
  }

 private:
  /// It calls a copy, since the callback may set the next alarm.
  void ring() const { std::invoke(std::function<void()>(on_alarm_)); }

  os::Loop& loop_;
  std::function<void()> on_alarm_;
  os::Timer<Time> wall_timer_{loop_, [this] { ring(); }};
  os::Timer<SteadyTime> steady_timer_{loop_, [this] { ring(); }};
};

}  // namespace dagward::daemon
