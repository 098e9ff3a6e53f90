#pragma once

#include <optional>
#include <string>

#include "dagward/os/machine.hpp"
#include "dagward/os/process.hpp"

namespace dagward::store {

/// A private PostgreSQL server in a folder of the home. It listens only on a Unix socket, and admits only this
/// process's user. Only the holder of the home's lock may use this class. Calls block, and throw `Error` or
/// `std::system_error`.
///
/// Every process of the server inherits a lock on that folder. That lock, rather than a stored pid, shows whether any
/// of them is alive.
class EmbeddedServer {
 public:
  explicit EmbeddedServer(os::Path folder);

  /// Creates the cluster if there is none, and starts the server unless one is running. The server may not accept
  /// connections yet when this returns. A server that has lost one of its runtime files is restarted, since it makes
  /// them only at its start. Throws `Unavailable`, with the error from the server's log, if the server that the last
  /// call started has failed.
  void ensure_running();
  void stop();

  [[nodiscard]] bool is_running() const;
  /// Returns the path of the socket, its lock file or the pid file, if one has been removed since the server started.
  /// It returns nothing for a server that is still starting, and so may not have made them yet.
  std::optional<os::Path> lost_file();
  /// Returns the folders that hold the files which `lost_file` checks.
  [[nodiscard]] std::vector<os::Path> folders() const { return {folder_, folder_ / "data"}; }

  /// Returns the server's URL. If the folder's path is too long for a socket, the URL works only while this process
  /// lives.
  [[nodiscard]] std::string url() const;

  static bool exists_in(const os::Path& folder);

  /// Returns the folder with the programs of the newest PostgreSQL server on this machine.
  static std::optional<os::Path> find_programs();

  /// Returns the account that the server runs as if this process is root. No task may use that account.
  static std::optional<os::Account> account();

 private:
  [[nodiscard]] os::Path programs_for_cluster() const;
  [[nodiscard]] std::vector<os::Path> runtime_files() const;
  void find_postmaster();
  void create_cluster(const os::Fd& lock);
  pid_t run(std::vector<std::string> argv, const os::Fd& lock);
  void hand_over(const os::Path& path) const;
  void hand_over_folder() const;
  void write_own_file(const os::Path& path, std::string_view text) const;
  [[nodiscard]] std::string last_log_error() const;

  os::Path folder_;
  std::optional<os::Account> account_;
  os::Fd folder_handle_;
  pid_t child_ = 0;
  std::optional<os::Process> postmaster_;  ///< The server's main process, once it has made its socket.
};

}  // namespace dagward::store
