#pragma once

#include <string>

#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// What systemd asks for through the environment.
struct SystemdSettings {
  std::string socket;  ///< Empty if nobody listens.
  std::optional<Duration> watchdog;

  /// Removes the variables, so that not even `pass_env` lets a task speak for the daemon. Call it before any thread.
  static SystemdSettings take_from_environment();
};

/// Tells systemd how the daemon is doing. Every sign of life comes from the loop, so one that hangs gives none.
class SystemdNotifier {
 public:
  SystemdNotifier(os::Loop& loop, SystemdSettings supervision);

  /// The daemon is up and alerts, though its database is away. It counts as started, since the boot, or an upgrade of
  /// the package, would otherwise wait for as long as the outage lasts.
  void waiting_for_database(const std::string& reason);
  void ready();
  void reloading();
  void reloaded();
  void stopping();

 private:
  enum class Phase : std::uint8_t { Starting, Running, Reloading, Stopping };

  void enter(Phase phase, std::string news);
  void send(const std::string& message) const;

  SystemdSettings supervision_;
  Phase phase_ = Phase::Starting;
  bool has_status_ = false;
  os::Timer<SteadyTime> timer_;
};

}  // namespace dagward::daemon
