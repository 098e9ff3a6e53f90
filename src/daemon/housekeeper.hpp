#pragma once

#include <atomic>

#include "dagward/daemon/config.hpp"
#include "dagward/os/lane.hpp"
#include "dagward/store/retention.hpp"

namespace dagward::daemon {

/// Keeps the disk and the database from filling, on a thread and a connection of its own. It is called on the loop.
class Housekeeper {
 public:
  /// `config` must outlive it. `changed` is called when `shortage` may have a new answer.
  Housekeeper(os::Loop& loop, Home home, const Config& config, store::Address address, std::function<void()> changed);
  ~Housekeeper();

  /// Begins a pass, and from then on repeats it.
  void start();

  /// Why new tasks must wait; nothing if there is room. It looks at the disk at most once a second.
  const std::optional<std::string>& shortage();

 private:
  void sweep();
  void schedule_sweep();
  [[nodiscard]] bool trusts_clock(Instant now);

  // These run on the lane.
  void remove_old(store::Retention& retention, Time cutoff);
  void remove_unknown_folders(store::Retention& retention, Time cutoff);
  void remove_logs(store::Retention& retention, Bytes min_free);

  os::Loop& loop_;
  Home home_;
  const Config& config_;
  store::Address address_;
  std::function<void()> changed_;

  std::optional<std::string> shortage_;
  SteadyTime next_look_;
  SteadyTime next_emergency_;
  bool started_ = false;
  bool sweeping_ = false;
  Instant last_sweep_;
  SteadyTime suspended_until_;
  std::atomic<bool> stopping_ = false;
  os::Timer<SteadyTime> sweep_timer_;
  os::Timer<SteadyTime> look_timer_;
  os::Lane lane_;
};

}  // namespace dagward::daemon
