#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "dagward/os/machine.hpp"
#include "dagward/os/process.hpp"

namespace dagward::store {

class ClusterFolder;

/// A private PostgreSQL server in a folder of the home. It listens only on a Unix socket, and admits only this
/// process's user. Only the holder of the home's lock may use this class. Calls block, and throw `Error` or
/// `std::system_error`.
///
/// Every process of the server inherits a lock on that folder. That lock, rather than a stored pid, shows whether any
/// of them is alive.
class EmbeddedServer {
 public:
  /// These take lines for the daemon's log.
  struct Listener {
    std::function<void(std::string_view)> info;
    std::function<void(std::string_view)> warning;
  };

  explicit EmbeddedServer(os::Path folder, Listener listener = {[](std::string_view) {}, [](std::string_view) {}});
  ~EmbeddedServer();

  /// Starts the server unless one is running. Before that, it creates the cluster if there is none, and moves it to a
  /// newer major version if one is installed. The server may not accept
  /// connections yet when this returns. A server that has lost one of its runtime files is restarted, since it makes
  /// them only at its start. Throws `Unavailable`, with the error from the server's log, if the server that the last
  /// call started has failed.
  void ensure_running();
  void stop();

  [[nodiscard]] bool is_running() const;
  /// Returns the path of the socket, its lock file, the pid file or the program, if one has been removed since the
  /// start. It returns nothing for a server that is still starting, and so may not have made them yet.
  std::optional<os::Path> lost_file();
  /// Returns the folders that hold the files which `lost_file` checks.
  [[nodiscard]] std::vector<os::Path> folders() const { return {folder_, folder_ / "data"}; }

  /// Returns the server's URL. If the folder's path is too long for a socket, the URL works only while this process
  /// lives.
  [[nodiscard]] std::string url() const;

  static bool exists_in(const os::Path& folder);

  /// Returns the folder of the programs that the next start would end up with. Throws `UnusableDatabase` if there are
  /// none that can read the cluster.
  static os::Path programs_to_use(const os::Path& folder);
  /// Whether the cluster could not be read any more if its version of PostgreSQL were removed from the machine.
  static bool lacks_copy_of_programs(const os::Path& folder);
  /// Returns why the last move to a newer major version has failed, if it has.
  static std::optional<std::string> failed_upgrade(const os::Path& folder);

  /// Returns the account that the server runs as if this process is root. No task may use that account.
  static std::optional<os::Account> account();

 private:
  [[nodiscard]] std::vector<os::Path> runtime_files() const;
  void find_postmaster();
  void create_cluster(const os::Fd& lock);
  void upgrade_if_outdated(const os::Fd& lock);

  os::Path folder_;
  Listener listener_;
  std::unique_ptr<ClusterFolder> cluster_;
  bool has_upgrade_failed_ = false;
  os::Path program_;  ///< It is empty if the running server is one that an earlier daemon started.
  int major_ = 0;
  pid_t child_ = 0;
  std::optional<os::Process> postmaster_;  ///< The server's main process, once it has made its socket.
};

}  // namespace dagward::store
