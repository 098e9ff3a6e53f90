#include "daemon/home/run_folder.hpp"

namespace dagward::daemon {

engine::RunFolder look_at_run_folder(const os::Path& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, error);
  if (error == std::errc::no_such_file_or_directory) return engine::RunFolder::Gone;
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    if (std::error_code gone; !fs::is_directory(entry->symlink_status(gone))) return engine::RunFolder::HasFiles;
  }
  // A folder that the daemon may not read was made by a task of another user, and so may hold its files.
  return error ? engine::RunFolder::HasFiles : engine::RunFolder::Empty;
}

}  // namespace dagward::daemon
