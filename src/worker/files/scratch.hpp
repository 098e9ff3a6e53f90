#pragma once

// The files that an attempt has only while it runs, all named after its `TMPDIR`.

#include <sys/stat.h>

#include "dagward/os/file.hpp"

namespace dagward::worker {

inline std::string output_path(const std::string& scratch) { return scratch + ".output"; }
inline std::string script_path(const std::string& scratch) { return scratch + ".sh"; }

/// Says what had to stay, such as a mount; empty if all is gone.
std::string remove_scratch(const std::string& scratch);

/// A worker removes both the folder and the output file before it reports an outcome, or keeps both for the next
/// attempt. If only one is there, its removal has failed.
bool is_partly_removed(const std::string& scratch);

/// A worker's `TMPDIR` and output file. Making and removing them is the dearest step of a short attempt, so unused
/// ones can be renamed for the next.
class Scratch {
 public:
  /// Renames what has not been removed, or makes new ones. Throws `std::system_error`.
  void make(const std::string& path);

  [[nodiscard]] const os::Fd& folder() const { return folder_; }
  [[nodiscard]] const os::Fd& output() const { return output_; }

  /// Both are empty, and have the owner and the mode that they were made with.
  [[nodiscard]] bool is_unused() const;

  void remove();
  /// The file system frees a removed file only now, which can take as long as a short attempt.
  void close_if_removed();

 private:
  std::string path_;
  os::Fd folder_;
  os::Fd output_;
  struct stat new_folder_{};
  struct stat new_output_{};
};

}  // namespace dagward::worker
