#pragma once

#include <vector>

#include "dagward/os/file.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// One attempt's view of the folder that the tasks of a run share, which they know as `DAGWARD_RUN_DIR`.
class RunDir {
 public:
  /// Opens the folder, or does what the job's `if_no_run_dir` says. If the folder above has to be made too,
  /// `is_private` says whether other accounts are kept from passing through it. Throws `std::runtime_error`.
  RunDir(const Job& job, bool is_private);

  /// The folder to give to the task.
  [[nodiscard]] const os::Path& path() const { return path_; }

  /// Lets tasks of several users share the folder. Its parent cannot be listed and its name cannot be guessed, which
  /// keeps others out. A file system that an earlier task has mounted there keeps its own mode.
  void open_to_all_users() const;

  /// Whether later tasks have nothing to expect from the folder. A folder that is missing or cannot be read may have
  /// held files, so it does not count as empty, unless it was a clean-up that removed it.
  [[nodiscard]] bool is_empty() const;
  /// Whether the attempt is a clean-up, and a file that it found at its start is gone or shorter, or may be.
  [[nodiscard]] bool has_lost_files_to_cleanup() const;
  /// Whether the folders of all runs have been deleted since the start, which is not the doing of any task.
  [[nodiscard]] bool was_deleted_with_all_others() const;

 private:
  void list_files();

  os::Path path_;
  bool is_cleanup_;
  bool is_temporary_ = false;
  os::Fd handle_;
  std::vector<std::pair<os::Path, Bytes>> sizes_at_start_;
  bool is_list_complete_ = true;
};

}  // namespace dagward::worker
