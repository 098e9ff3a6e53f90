#pragma once

#include <utility>
#include <vector>

#include "daemon/driver/clock.hpp"
#include "simulation/dice.hpp"

namespace dagward::test {

/// A clock and a loop that move only when the simulation tells them to.
class FakeClock : public daemon::Clock {
 public:
  FakeClock(Dice& dice, Instant start) : dice_(dice), now_(start) {}

  [[nodiscard]] Instant now() const override { return now_; }
  [[nodiscard]] std::string boot_id() const override { return std::to_string(boots_); }
  std::uint64_t random_seed() override { return dice_.next(); }
  void post(std::function<void()> callback) override { posted_.push_back(std::move(callback)); }

  void set_alarm(engine::Wakeups due, std::function<void()> callback) override {
    due_ = due;
    on_alarm_ = std::move(callback);
  }

  void advance(Duration span) { now_ = now_ + span; }

  /// As with the kernel's timers, this rings an alarm that waits for a time on the wall clock.
  void step_wall_clock(Duration step) {
    now_.wall += step;
    if (due_.wall) due_.wall = Time::min();
  }

  void reboot(Duration downtime) {
    ++boots_;
    now_ = {now_.wall + downtime, SteadyTime(1min)};
  }

  /// Rings the alarm if it is due, and calls what has been posted so far.
  void run_one_turn() {
    if ((due_.wall && *due_.wall <= now_.wall) || (due_.steady && *due_.steady <= now_.steady)) {
      due_ = {};
      std::exchange(on_alarm_, {})();
    }
    for (const auto& callback : std::exchange(posted_, {})) callback();
  }

  /// The daemon has died, and its callbacks go with it.
  void drop_callbacks() {
    due_ = {};
    posted_.clear();
  }

 private:
  Dice& dice_;
  Instant now_;
  int boots_ = 1;
  engine::Wakeups due_;
  std::function<void()> on_alarm_;
  std::vector<std::function<void()>> posted_;
};

}  // namespace dagward::test
