#include "worker/files/run_dir.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

namespace dagward::worker {

void provide_run_dir(const Job& job) {
  if (::access(job.run_dir.c_str(), F_OK) == 0) return;
  if (errno != ENOENT) os::throw_errno("cannot reach the run's folder " + job.run_dir);
  if (job.needs_run_dir) {
    throw std::runtime_error(fmt::format(
        "the run's folder, where earlier tasks left files, is gone; 'dagward retry {}' runs those tasks again",
        job.key.run));
  }
  // Any account can read the name of a folder that a container has mounted, so others may not pass through to it.
  os::make_folder(os::Path(job.run_dir).parent_path(), job.container ? 0710 : 0711);
  os::make_folder(job.run_dir, 0700);
}

FolderContent look_into(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  if (!listing) return errno == ENOENT ? FolderContent::Missing : FolderContent::Something;
  errno = 0;
  while (const dirent* entry = ::readdir(listing.get())) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") return FolderContent::Something;
  }
  return errno == 0 ? FolderContent::Empty : FolderContent::Something;
}

}  // namespace dagward::worker
