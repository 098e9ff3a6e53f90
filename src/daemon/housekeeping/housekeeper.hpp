#pragma once

#include <atomic>

#include "daemon/housekeeping/hindrance.hpp"
#include "daemon/housekeeping/old_run_remover.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::daemon {

/// Restores what is deleted from the home, and keeps the disk and the database from filling. Call it only on the loop.
/// It removes old runs on a thread and a connection of its own, and never waits for the task service on the loop.
class Housekeeper {
 public:
  /// `config` must outlive the housekeeper. `changed` is called when `shortage` may have a new answer.
  Housekeeper(os::Loop& loop, Home home, const Config& config, store::Address address, std::function<void()> changed);
  ~Housekeeper();

  /// Starts a clean-up pass now, and repeats it at intervals from then on.
  void start();

  /// Returns why new tasks must wait, or nothing if they may start. It first makes again whatever has been deleted from
  /// the home. It checks the free space at most once a second.
  Hindrance shortage();
  /// Has the next call of `shortage` check the home, since something may have been deleted from it.
  void note_removal() { next_repair_ = {}; }

 private:
  void repair_home(SteadyTime now);
  /// Its calls give up on a frozen service, which would otherwise keep `urgent_thread_` for ever.
  [[nodiscard]] worker::TaskAccount urgent_account() const;
  void restore_folders_of_tasks();
  void look_at_disk(SteadyTime now);
  void find_largest_folder(const Shortage& shortage);
  void sweep();
  void conclude_sweep();
  [[nodiscard]] bool trusts_clock(Instant now);

  os::Loop& loop_;
  Home home_;
  const Config& config_;
  store::Address address_;
  std::function<void()> changed_;

  std::optional<store::Identity> identity_;  ///< It is set by `start`.
  std::optional<std::string> damage_;        ///< Why a part of the home cannot be made again.
  SteadyTime next_repair_;
  SteadyTime next_service_repair_;
  bool is_restoring_ = false;
  SteadyTime damage_untold_until_;

  std::optional<std::string> shortage_;
  std::optional<TaskFolder> largest_;
  bool is_measuring_ = false;
  SteadyTime short_since_;
  SteadyTime next_look_;
  SteadyTime next_emergency_;

  bool had_reserve_ = true;
  bool sweeping_ = false;
  Instant last_sweep_;
  SteadyTime suspended_until_;
  std::atomic<bool> stopping_ = false;
  std::function<bool()> goes_on_ = [this] { return !stopping_; };
  std::set<os::Path> unremovable_;  ///< Only `thread_` uses it.
  os::Timer<SteadyTime> sweep_timer_;
  os::Timer<SteadyTime> look_timer_;
  os::SerialThread thread_;
  os::SerialThread urgent_thread_;  ///< It does what tasks or an alert wait for, since a clean-up pass can take hours.
};

}  // namespace dagward::daemon
