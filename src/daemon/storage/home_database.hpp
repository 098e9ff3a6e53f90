#pragma once

#include <optional>

#include "dagward/daemon/config.hpp"
#include "dagward/store/embedded.hpp"

namespace dagward::daemon {

/// The server needs a moment to notice that the last daemon has died, and to release its lock.
inline constexpr Duration kLockPatience = 2s;

/// A home's database, embedded or external. Only the holder of the home's lock may use it, and its calls block.
class HomeDatabase {
 public:
  /// Without `may_replace`, a home that remembers a database gets no new embedded one.
  HomeDatabase(const Home& home, const Config& config, bool may_replace);
  /// Stops the embedded server.
  ~HomeDatabase();
  HomeDatabase(const HomeDatabase&) = delete;
  HomeDatabase& operator=(const HomeDatabase&) = delete;

  [[nodiscard]] const store::Address& address() const { return address_; }
  [[nodiscard]] bool is_embedded() const { return server_.has_value(); }

  /// Starts the embedded server if it is not running. Throws `Misconfigured` if its last start failed.
  void revive();
  /// Returns a socket or lock file that has been removed under the embedded server. `revive` makes it again.
  std::optional<os::Path> lost_file() { return server_ ? server_->lost_file() : std::nullopt; }
  /// Returns the folders that hold the embedded server's sockets and lock files. Any thread may call it.
  [[nodiscard]] std::vector<os::Path> folders() const { return server_ ? server_->folders() : std::vector<os::Path>(); }

  /// For a command that works without a daemon: calls `connect` until it no longer throws `Unavailable` or
  /// `LockedByOtherDaemon`, or until that has gone on for too long.
  void first_contact(const std::function<void()>& connect);

  /// Sleeps for the span and returns true. It returns false at once if `give_up` has been called.
  [[nodiscard]] bool pause(Duration span) const;
  /// Ends every wait for the database. Any thread may call it.
  void give_up() const { address_.give_up->raise(); }

 private:
  Home home_;
  std::optional<store::EmbeddedServer> server_;
  store::Address address_;
};

}  // namespace dagward::daemon
