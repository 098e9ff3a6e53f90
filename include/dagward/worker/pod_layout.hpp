#pragma once

// Where Dagward's files lie in a pod, and the commands that run there. A running pod may be from an earlier version, so
// `stream_command` and the paths must never change.

#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::worker {

/// The container `task` gets the pod's `metadata.uid` in this variable. The task does not see it.
inline constexpr const char* kPodUidVariable = "DAGWARD_POD_UID";

/// No word of `init_command` or `task_command` has a `$(` or a `$$`, which the kubelet would replace.
class PodLayout {
 public:
  /// Only a test gives another root.
  explicit PodLayout(os::Path root = "/.dagward") : root_(std::move(root)) {}

  [[nodiscard]] const os::Path& root() const { return root_; }
  /// An `emptyDir` that the init container writes to, and that the container `task` mounts read-only.
  [[nodiscard]] os::Path program_folder() const { return root_ / "bin"; }
  /// An `emptyDir` of the container `task`, for the log, the outputs and `TMPDIR`.
  [[nodiscard]] os::Path work_folder() const { return root_ / "work"; }
  /// Where the container `task` mounts the `run_volume`, if there is one.
  [[nodiscard]] os::Path runs_folder() const { return root_ / "runs"; }

  [[nodiscard]] os::Path program() const { return program_folder() / "dagward-pod"; }
  /// The named pipe by which the init container hears that the program is there.
  [[nodiscard]] os::Path arrival_pipe() const { return program_folder() / "arrived"; }
  [[nodiscard]] os::Path socket() const { return work_folder() / "socket"; }

  /// The init container's command. It exits with 0 once the program is in place, and with 143 on SIGTERM.
  [[nodiscard]] std::vector<std::string> init_command() const;
  /// The command of the container `task`. Its exit code says nothing about the task.
  [[nodiscard]] std::vector<std::string> task_command() const;
  /// What to `exec` in the container `task` for a `PodSession`. Each new one ends the one before.
  [[nodiscard]] std::vector<std::string> stream_command() const;
  /// What to `exec` for the uid of a user in the image's /etc/passwd. It prints that, or exits with 1.
  [[nodiscard]] std::vector<std::string> uid_command(const std::string& user) const;
  /// What to `exec` in the container `task` to remove these runs' folders from the `run_volume`. It exits with 0 once
  /// all are gone, and may be cut off and repeated.
  [[nodiscard]] std::vector<std::string> removal_command(const std::vector<std::string>& run_folders) const;

 private:
  os::Path root_;
};

}  // namespace dagward::worker
