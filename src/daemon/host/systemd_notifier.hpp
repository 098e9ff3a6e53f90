#pragma once

#include <string>

#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// What systemd asks for through the environment.
struct SystemdSettings {
  std::string socket;  ///< It is empty if systemd expects no notifications.
  std::optional<Duration> watchdog;

  /// Reads and removes the variables, so that not even `pass_env` lets a task speak for the daemon. Call it before any
  /// other thread starts.
  static SystemdSettings take_from_environment();
};

/// Tells systemd how the daemon is doing. Every watchdog message is sent from the loop, so systemd notices a loop that
/// hangs.
class SystemdNotifier {
 public:
  SystemdNotifier(os::Loop& loop, SystemdSettings supervision);

  /// Reports that the daemon is up and can alert, although its database is down. This counts as having started, since
  /// otherwise the boot, or an upgrade of the package, would wait for as long as the outage lasts.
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
