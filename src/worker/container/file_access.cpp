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

namespace dagward::worker {
namespace {

namespace fs = std::filesystem;

/// This leaves room to spare in a command line.
constexpr std::size_t kMostPathBytesAtOnce = 512 * kKiB;

/// Whether this is a file or a folder that belongs to another account, and that this account cannot use as its own.
bool is_foreign(const os::Path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) < 0 || status.st_uid == ::geteuid()) return false;
  if (S_ISDIR(status.st_mode)) return (status.st_mode & (S_ISVTX | S_IRWXO)) != S_IRWXO;
  return S_ISREG(status.st_mode) && (status.st_mode & (S_IROTH | S_IWOTH)) != (S_IROTH | S_IWOTH);
}

/// Adds the foreign entries at or below `root` to `found`, without looking inside them.
void find_foreign_entries(const os::Path& root, bool with_files, Arguments& found) {
  if (is_foreign(root)) return found.push_back(root);
  std::error_code error;
  for (fs::recursive_directory_iterator walk(root, fs::directory_options::skip_permission_denied, error), end;
       walk != end; walk.increment(error)) {
    if ((!with_files && !walk->is_directory(error)) || !is_foreign(walk->path())) continue;
    found.push_back(walk->path());
    walk.disable_recursion_pending();
  }
}

/// The modes are changed inside a container, where a link that the task has planted cannot lead to other files of the
/// machine.
Result<void> chmod_in_container(const ContainerHandle& handle, const Arguments& paths, const std::stop_token& stop) {
  for (auto next = paths.begin(); next != paths.end();) {
    Arguments arguments{"run", "--name=" + handle.name};
    std::ranges::copy(handle.client.options, std::back_inserter(arguments));
    for (const std::string& root : handle.folders) arguments.push_back(mount_option(root, root));
    arguments.insert(arguments.end(), {"--user=0:0", "--entrypoint=chmod", handle.image, "-R", "a+rwX,a-st"});
    const auto first = next;
    for (std::size_t bytes = 0; next != paths.end() && bytes < kMostPathBytesAtOnce; ++next)
      bytes += arguments.emplace_back(*next).size();
    const auto opened = run_container_cli(handle.client, std::move(arguments), stop, 10min);
    std::ignore = Container(handle).remove(stop);
    // It also fails if another task of the run has removed one of the files meanwhile.
    if (const auto left = opened ? next : std::find_if(first, next, is_foreign); left != next) {
      return std::unexpected(fmt::format("it left {} as another user, so later tasks may be unable to use it: {}",
                                         one_line(*left), opened.error()));
    }
  }
  return {};
}

}  // namespace

Result<void> open_files_of_container(ContainerHandle handle, const std::stop_token& stop) {
  if (::geteuid() == 0 || handle.folders.empty()) return {};
  // Only the run's folder is used afterwards. The files in any other need only be removed, which takes no right to
  // them.
  const std::string run_dir = handle.folders.back();
  // `chmod -R` would go on into a mount, so a folder that holds one is left as it is. Its removal reports that later.
  std::erase_if(handle.folders, [](const std::string& folder) {
    return ::access(folder.c_str(), F_OK) < 0 || os::is_link_or_mount(folder) || os::holds_mount(folder);
  });
  Arguments paths;
  for (const std::string& folder : handle.folders) find_foreign_entries(folder, folder == run_dir, paths);
  auto changed = chmod_in_container(handle, paths, stop);
  if (changed) return {};
  std::ranges::copy(options_for_programs_of_machine(), std::back_inserter(handle.client.options));
  if (chmod_in_container(handle, paths, stop)) return {};
  return changed;
}

}  // namespace dagward::worker
