#pragma once

#include <optional>
#include <string>

#include "dagward/os/machine.hpp"
#include "dagward/os/process.hpp"

namespace dagward::store {

/// A private PostgreSQL in a folder of the home, on a Unix socket only, that admits only this process's user.
/// Only the holder of the home's lock may use it. Calls block, and throw `Error` or `std::system_error`.
///
/// Every process of the server inherits a lock on that folder. The lock, and no stored pid, tells whether any lives.
class EmbeddedServer {
 public:
  explicit EmbeddedServer(os::Path folder);

  /// Creates the cluster if there is none, and starts the server unless one lives. It may not be ready yet.
  /// A server that has lost a file is restarted, since it makes them only as it starts.
  /// Throws `Unavailable`, with the server's last words, if the one that the last call started has exited.
  void ensure_running();
  void stop();

  [[nodiscard]] bool is_running() const;
  /// The socket, its lock file or the pid file, if one has been removed since the server started.
  std::optional<os::Path> lost_file();
  /// The folders that hold those files.
  [[nodiscard]] std::vector<os::Path> folders() const { return {folder_, folder_ / "data"}; }

  /// It holds for as long as this process lives, and beyond if the folder's path is short enough for a socket.
  [[nodiscard]] std::string url() const;

  static bool exists_in(const os::Path& folder);

  /// The folder of the newest PostgreSQL server on this machine.
  static std::optional<os::Path> find_programs();

  /// Under root, the account that the server runs as, and that no task may use.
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
  [[nodiscard]] std::string last_words() const;

  os::Path folder_;
  std::optional<os::Account> account_;
  os::Fd folder_handle_;
  pid_t child_ = 0;
  std::optional<os::Process> postmaster_;  ///< Known once it has made its socket.
};

}  // namespace dagward::store
