#pragma once

// An attempt's scratch files exist only while it runs. They are its `TMPDIR`, whose path is `Job::scratch`, and the
// output file and the script, which lie beside that folder and are named after it.

#include <sys/stat.h>

#include "dagward/os/file.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

inline std::string output_path(const std::string& scratch) { return scratch + ".output"; }
inline std::string script_path(const std::string& scratch) { return scratch + ".sh"; }

/// Makes the task's user the owner of the file, if the job names a user. Throws `std::system_error`.
void give_to_task_user(const Job& job, const os::Fd& file);

/// Writes the job's inputs into its `TMPDIR`, and returns the file's path. Throws `std::system_error`.
std::string write_inputs(const Job& job);

/// Removes the scratch files. Returns what had to stay, such as a mount, or an empty string if all is gone.
std::string remove_scratch(const std::string& scratch);

/// A worker removes both the folder and the output file before it reports an outcome, or keeps both for the next
/// attempt. If only one is there, its removal has failed.
bool is_partly_removed(const std::string& scratch);

/// A worker's `TMPDIR` and output file. Making and removing them is the costliest step of a short attempt, so unused
/// ones can be renamed for the next.
class ScratchFiles {
 public:
  /// Renames the last attempt's files if they were kept, or makes new ones. The folders above them are made again if
  /// somebody has deleted them; a private `TMPDIR` lies one folder deeper than others. Throws `std::system_error`.
  void make(const std::string& path, bool is_private);
  /// Opens the files that another worker has made. Throws `std::system_error`.
  void take_over(const std::string& path);

  [[nodiscard]] const os::Fd& folder() const { return folder_; }
  [[nodiscard]] const os::Fd& output() const { return output_; }

  /// Whether both are empty, and have the owner and the mode that they were made with.
  [[nodiscard]] bool is_unused() const;

  void remove();
  /// Closing a removed file makes the file system free it, which can take as long as a short attempt. So this is a
  /// step of its own, for after the daemon has been told the outcome.
  void close_if_removed();

 private:
  void rename_or_create(const std::string& path);

  std::string path_;
  os::Fd folder_;
  os::Fd output_;
  struct stat new_folder_{};
  struct stat new_output_{};
};

}  // namespace dagward::worker
