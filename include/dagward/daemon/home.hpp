#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/ids.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/store/database.hpp"
#include "dagward/worker/task_account.hpp"

namespace dagward {
struct AttemptRecord;
}  // namespace dagward

namespace dagward::daemon {

/// The folder that holds a daemon's control socket, logs, worker records and embedded database. An object of this class
/// is only a path: making one creates nothing.
class Home {
 public:
  explicit Home(const os::Path& root) : root_(os::absolute(root)) {}

  static Home of_system() { return Home("/var/lib/dagward"); }
  /// Returns this user's default home. That is the system's home for root and for that home's owner, and a folder under
  /// the XDG state folder for anyone else.
  static Home of_user();

  /// Returns this home as one that knows its task service, if it has one. The sign of that is a link `tasks.sock`,
  /// which leads to the service's socket and belongs to the tasks' account. Only root can make such a link, and a copy
  /// of the home that has been given to one account has none.
  [[nodiscard]] Home with_task_service() const;
  [[nodiscard]] const std::optional<worker::TaskService>& task_service() const { return task_service_; }
  /// The account of the tasks that name no `user`.
  [[nodiscard]] uid_t task_uid() const;

  [[nodiscard]] const os::Path& root() const { return root_; }
  /// Returns the `--home` option to append to a command so that it reaches this home. It is empty for the default home.
  [[nodiscard]] std::string flag() const;
  /// Returns the command that starts a daemon in this home.
  [[nodiscard]] std::string start_command() const;
  [[nodiscard]] os::Path control_socket() const { return root_ / "control.sock"; }
  [[nodiscard]] os::Path default_config() const;
  [[nodiscard]] os::Path postgres() const { return root_ / "postgres"; }
  [[nodiscard]] os::Path workers() const { return root_ / "workers"; }
  [[nodiscard]] os::Path logs() const { return root_ / "logs"; }
  /// The daemon writes the logs of pods itself, and `logs` may belong to the tasks' account.
  [[nodiscard]] os::Path pod_logs() const { return root_ / "pod-logs"; }
  [[nodiscard]] os::Path pod_namespaces() const { return root_ / "pod-namespaces"; }
  [[nodiscard]] os::Path volume_notes() const { return root_ / "run-volume"; }
  [[nodiscard]] os::Path runs() const { return root_ / "runs"; }
  [[nodiscard]] os::Path scratch() const { return root_ / "tmp"; }
  [[nodiscard]] os::Path container_scratch() const { return scratch() / "containers"; }
  [[nodiscard]] os::Path git() const { return root_ / "git"; }
  [[nodiscard]] os::Path trees() const { return git() / "trees"; }
  /// The link to the tree of the commit that is live.
  [[nodiscard]] os::Path live_tree() const { return git() / "current"; }
  [[nodiscard]] os::Path backups() const { return root_ / "backups"; }
  [[nodiscard]] os::Path outage_note() const { return root_ / "outage"; }
  [[nodiscard]] os::Path reserve() const { return root_ / "reserve"; }

  [[nodiscard]] os::Path log(const std::string& run_folder, AttemptKey key, const std::string& task) const;
  [[nodiscard]] os::Path pod_log(const std::string& run_folder, AttemptKey key, const std::string& task) const;
  /// Returns the one of those two that a stored attempt has.
  [[nodiscard]] os::Path log_of(const std::string& run_folder, const AttemptRecord& attempt,
                                const std::string& task) const;

  /// Returns the account that owns the home, unless this process runs as that account.
  [[nodiscard]] std::optional<os::Account> other_owner() const;
  /// Like `other_owner`, but returns nothing unless this process is root.
  [[nodiscard]] std::optional<os::Account> owner_in_place_of_root() const;

  /// Creates any missing folders and takes the home's lock, which lasts while the result stays open and which no child
  /// inherits. Throws if another process has the lock, or if root would leave its files in another account's home.
  [[nodiscard]] os::Fd lock() const;
  /// Makes again any of the folders, the lock file and the identity file that are missing, and returns their names.
  /// Only the holder of the lock may call it. Throws if one cannot be made or used.
  [[nodiscard]] std::vector<std::string> repair(const std::optional<store::Identity>& identity) const;
  /// Whether a folder is missing that only a start of the task service makes again.
  [[nodiscard]] bool lacks_folder_of_tasks() const;
  /// Returns why one of the existing folders cannot be used, or nothing if all can.
  [[nodiscard]] std::optional<std::string> unusable_folder() const;
  /// Returns the pid of the process that holds the lock. That process must never call this, because closing the lock
  /// file again would release its lock on that file.
  [[nodiscard]] std::optional<pid_t> lock_holder() const;

  /// Reads the home's identity, and gives a new home its id. Only the holder of the lock may call it.
  [[nodiscard]] store::Identity identity() const;
  void remember(const store::Identity& identity) const;

  /// Returns a new path in `backups`, whose name has the time and the occasion.
  [[nodiscard]] os::Path new_backup_path(std::string_view occasion) const;

 private:
  struct Folder {
    os::Path path;
    mode_t mode;
    bool is_of_service = false;  ///< The folder belongs to the task service's account, and not to the daemon's.
  };
  /// Returns the folders that a daemon cannot work without, parents first.
  [[nodiscard]] std::vector<Folder> folders() const;
  void lock_file() const;

  os::Path root_;
  std::optional<worker::TaskService> task_service_;
};

}  // namespace dagward::daemon
