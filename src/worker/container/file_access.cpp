#include "worker/container/file_access.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "worker/container/container.hpp"
#include "worker/container/mount_option.hpp"
#include "worker/files/scratch.hpp"
#include "worker/shell/interpreter.hpp"

namespace dagward::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFoldersAtOnce = 500;

/// Whether this is a folder that belongs to another account, and that this account cannot empty.
bool is_foreign_folder(const os::Path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid != ::geteuid() &&
         (status.st_mode & (S_ISVTX | S_IRWXO)) != S_IRWXO;
}

/// Adds the foreign folders at or below `root` to `found`, without looking inside them.
void find_foreign_folders(const os::Path& root, Arguments& found) {
  if (is_foreign_folder(root)) return found.push_back(root);
  std::error_code error;
  for (fs::recursive_directory_iterator walk(root, fs::directory_options::skip_permission_denied, error), end;
       walk != end && found.size() < kMostFoldersAtOnce; walk.increment(error)) {
    if (!is_foreign_folder(walk->path())) continue;
    found.push_back(walk->path());
    walk.disable_recursion_pending();
  }
}

/// The modes are changed inside a container, where a link that the task has planted cannot lead to other files of the
/// machine.
Result<void> chmod_in_container(const ContainerHandle& handle, const std::stop_token& stop) {
  for (Arguments earlier;;) {
    Arguments folders;
    for (const std::string& root : handle.folders) find_foreign_folders(root, folders);
    if (folders.empty() || folders == earlier) break;
    Arguments arguments{"run", "--name=" + handle.name};
    std::ranges::copy(handle.client.options, std::back_inserter(arguments));
    for (const std::string& root : handle.folders) arguments.push_back(mount_option(root, root));
    arguments.insert(arguments.end(), {"--user=0:0", "--entrypoint=chmod", handle.image, "-R", "a+rwX,a-st"});
    std::ranges::copy(folders, std::back_inserter(arguments));
    const auto opened = run_container_cli(handle.client, std::move(arguments), stop, 10min);
    std::ignore = Container(handle).remove(stop);
    if (!opened) {
      return std::unexpected(fmt::format("it left {} as another user, which only root can remove: {}",
                                         one_line(folders.front()), opened.error()));
    }
    if (folders.size() < kMostFoldersAtOnce) break;
    earlier = std::move(folders);
  }
  return {};
}

/// Mounts the machine's programs and libraries over the image's own, for an image that has no `chmod`.
ContainerHandle with_programs_of_machine(ContainerHandle handle) {
  for (const char* folder : {"/usr", "/bin", "/lib", "/lib64"}) {
    if (::access(folder, X_OK) == 0) handle.client.options.push_back(mount_option(folder, folder) + ",readonly");
  }
  handle.client.options.emplace_back("--env=PATH=/usr/bin:/bin");
  return handle;
}

}  // namespace

void open_files_to_container(const Job& job) {
  const auto set_mode = [](const std::string& path, mode_t mode) {
    if (::chmod(path.c_str(), mode) < 0) os::throw_errno("cannot open " + path + " to the container");
  };
  // An earlier container may have taken the run's folder over, and then its mode cannot be set again. A file system
  // that an earlier task has mounted there keeps its own mode.
  struct stat status{};
  const bool is_open = ::stat(job.run_dir.c_str(), &status) == 0 && (status.st_mode & 0777) == 0777;
  if (!is_open && !os::is_link_or_mount(job.run_dir)) set_mode(job.run_dir, 0777);
  set_mode(job.scratch, 01777);
  set_mode(output_path(job.scratch), 0666);
  if (job.script.empty()) return;
  os::write_at(os::open_file(script_path(job.scratch), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW), 0,
               text_to_run(job.script));
  set_mode(script_path(job.scratch), 0644);
}

Result<void> make_files_removable(ContainerHandle handle, const std::stop_token& stop) {
  if (::geteuid() == 0) return {};
  // `chmod -R` would go on into a mount, so a folder that holds one is left as it is. Its removal reports that later.
  std::erase_if(handle.folders, [](const std::string& folder) {
    return ::access(folder.c_str(), F_OK) < 0 || os::is_link_or_mount(folder) || os::holds_mount(folder);
  });
  auto changed = chmod_in_container(handle, stop);
  if (changed || chmod_in_container(with_programs_of_machine(std::move(handle)), stop)) return {};
  return changed;
}

}  // namespace dagward::worker
