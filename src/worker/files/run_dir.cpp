#include "worker/files/run_dir.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include "dagward/os/file_tree.hpp"

namespace dagward::worker {
namespace {

namespace fs = std::filesystem;

/// A clean-up in a folder with more entries is taken to have removed some, so that listing them has a bounded cost.
constexpr std::size_t kMostListedEntries = 100'000;

/// Returns nothing for a folder, or if the path leads nowhere.
std::optional<Bytes> size_of_file(const os::Path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) < 0 || S_ISDIR(status.st_mode)) return std::nullopt;
  return status.st_size;
}

}  // namespace

RunDir::RunDir(const Job& job, bool is_private)
    : path_(job.run_dir), is_cleanup_(job.is_cleanup), handle_(os::try_open(path_, O_PATH)) {
  if (handle_) {
    if (is_cleanup_) list_files();
    // What a clean-up removed before it was taken over is not known.
    if (is_cleanup_ && job.take_over) is_list_complete_ = false;
    return;
  }
  if (errno != ENOENT) os::throw_errno("cannot reach the run's folder " + job.run_dir);
  if (job.if_no_run_dir == IfNoRunDir::Fail) {
    throw std::runtime_error(
        fmt::format("the run's folder, where earlier tasks left files, is gone; 'dagward retry {}' says how to go on",
                    job.key.run));
  }
  is_temporary_ = job.if_no_run_dir == IfNoRunDir::UseTemporary;
  if (is_temporary_) path_ = os::Path(job.scratch) / "run";
  os::make_folder(path_.parent_path(), is_private ? 0710 : 0711);
  os::make_folder(path_, 0700);
}

void RunDir::list_files() {
  std::error_code error;
  fs::recursive_directory_iterator entry(path_, error);
  for (std::size_t count = 0; !error && entry != fs::end(entry) && count < kMostListedEntries; ++count) {
    if (const auto size = size_of_file(entry->path())) sizes_at_start_.emplace_back(entry->path(), *size);
    entry.increment(error);
  }
  is_list_complete_ = !error && entry == fs::end(entry);
}

void RunDir::open_to_all_users() const {
  if (os::is_link_or_mount(path_)) return;
  os::checked(::chmod(path_.c_str(), 0777), "cannot open the run's folder to the task's user");
}

bool RunDir::is_empty() const {
  if (is_temporary_) return false;
  if (const os::Fd folder = os::try_open(path_, O_RDONLY | O_DIRECTORY)) return os::is_empty_folder(folder);
  return is_cleanup_ && errno == ENOENT && !was_deleted_with_all_others();
}

bool RunDir::has_lost_files_to_cleanup() const {
  return !is_list_complete_ ||
         std::ranges::any_of(sizes_at_start_, [](const auto& file) { return size_of_file(file.first) < file.second; });
}

// An open folder still leads to the one that it lay in, even after both have been deleted.
bool RunDir::was_deleted_with_all_others() const {
  struct stat above{};
  return handle_ && ::fstatat(handle_.get(), "..", &above, 0) == 0 && above.st_nlink == 0;
}

}  // namespace dagward::worker
