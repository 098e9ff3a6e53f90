#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/ids.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/store/database.hpp"

namespace dagward::daemon {

/// The folder with a daemon's control socket, logs, worker records and embedded database.
class Home {
 public:
  explicit Home(const os::Path& root) : root_(os::absolute(root)) {}

  static Home of_system() { return Home("/var/lib/dagward"); }
  /// The system's for root and for its owner, else one under the XDG state folder.
  static Home of_user();

  [[nodiscard]] const os::Path& root() const { return root_; }
  /// What a command needs at its end to reach this home.
  [[nodiscard]] std::string flag() const;
  /// What starts a daemon in this home.
  [[nodiscard]] std::string start_command() const;
  [[nodiscard]] os::Path control_socket() const { return root_ / "control.sock"; }
  [[nodiscard]] os::Path default_config() const;
  [[nodiscard]] os::Path postgres() const { return root_ / "postgres"; }
  [[nodiscard]] os::Path workers() const { return root_ / "workers"; }
  [[nodiscard]] os::Path logs() const { return root_ / "logs"; }
  [[nodiscard]] os::Path runs() const { return root_ / "runs"; }
  [[nodiscard]] os::Path scratch() const { return root_ / "tmp"; }
  [[nodiscard]] os::Path container_scratch() const { return scratch() / "containers"; }
  [[nodiscard]] os::Path backups() const { return root_ / "backups"; }
  [[nodiscard]] os::Path outage_note() const { return root_ / "outage"; }
  [[nodiscard]] os::Path reserve() const { return root_ / "reserve"; }

  [[nodiscard]] os::Path log(const std::string& run_folder, AttemptKey key, const std::string& task) const;

  /// The account whose home this is, if this process runs as another.
  [[nodiscard]] std::optional<os::Account> other_owner() const;
  /// The same, only if this process is root.
  [[nodiscard]] std::optional<os::Account> owner_in_place_of_root() const;

  /// Creates what is missing, and takes the lock, which no child inherits. Throws if another process has it, or if root
  /// would leave its files in another account's home.
  [[nodiscard]] os::Fd lock() const;
  /// For the holder of the lock: makes again the folders, the lock's file and the identity, and names those that were
  /// missing. Throws if one cannot be made or used.
  [[nodiscard]] std::vector<std::string> repair(const std::optional<store::Identity>& identity) const;
  /// Why one of the folders that is there cannot be used; nothing if all can.
  [[nodiscard]] std::optional<std::string> unusable_folder() const;
  /// Never call it from the holder: closing the file would drop the lock.
  [[nodiscard]] std::optional<pid_t> lock_holder() const;

  /// Only with the lock. A new home is given its id here.
  [[nodiscard]] store::Identity identity() const;
  void remember(const store::Identity& identity) const;

  /// A name in `backups` that says when and why.
  [[nodiscard]] os::Path new_backup_path(std::string_view occasion) const;

 private:
  struct Folder {
    os::Path path;
    mode_t mode;
  };
  /// Those that a daemon cannot work without, parents first.
  [[nodiscard]] std::vector<Folder> folders() const;
  void lock_file() const;

  os::Path root_;
};

}  // namespace dagward::daemon
