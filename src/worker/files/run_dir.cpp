#include "worker/files/run_dir.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

#include "dagward/os/file_tree.hpp"

namespace dagward::worker {

void provide_run_dir(const Job& job, bool is_private) {
  if (::access(job.run_dir.c_str(), F_OK) == 0) return;
  if (errno != ENOENT) os::throw_errno("cannot reach the run's folder " + job.run_dir);
  if (job.needs_run_dir) {
    throw std::runtime_error(fmt::format(
        "the run's folder, where earlier tasks left files, is gone; 'dagward retry {}' runs those tasks again",
        job.key.run));
  }
  os::make_folder(os::Path(job.run_dir).parent_path(), is_private ? 0710 : 0711);
  os::make_folder(job.run_dir, 0700);
}

void open_run_dir_to_all_users(const Job& job) {
  if (os::is_link_or_mount(job.run_dir)) return;
  os::checked(::chmod(job.run_dir.c_str(), 0777), "cannot open the run's folder to the task's user");
}

FolderContent folder_content(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  if (!listing) return errno == ENOENT ? FolderContent::Missing : FolderContent::Something;
  errno = 0;
  while (const dirent* entry = ::readdir(listing.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") return FolderContent::Something;
  }
  return errno == 0 ? FolderContent::Empty : FolderContent::Something;
}

}  // namespace dagward::worker
