#include "daemon/watching/folder_reader.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {

bool FolderReader::matches(const std::string& name) const {
  return !name.starts_with('.') && ::fnmatch(names_.c_str(), name.c_str(), 0) == 0;
}

std::string FolderReader::unreadable(const std::string& reason) const {
  return fmt::format("cannot read the folder {}: {}", one_line(folder_.native(), 4 * kKiB), reason);
}

std::optional<std::string> FolderReader::access_problem() const {
  if (::faccessat(AT_FDCWD, (folder_ / ".").c_str(), R_OK | X_OK, AT_EACCESS) < 0) {
    const int error = errno;
    return unreadable(os::error_text(error) + (error == EACCES ? " for " + os::account_name(::geteuid()) : ""));
  }
  if (std::error_code absent; std::filesystem::is_directory(folder_ / names_, absent)) {
    return fmt::format("{0} is a folder; to watch its files, write 'watch: {0}/*'",
                       one_line(path_of(names_), 4 * kKiB));
  }
  return std::nullopt;
}

FolderReader::Stamp FolderReader::stamp() const {
  struct statx status{};
  if (::statx(AT_FDCWD, folder_.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) < 0) return {};
  return {{status.stx_dev_major, status.stx_dev_minor, status.stx_ino},
          {status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec}};
}

Result<void> FolderReader::list(const std::function<void(const std::string& name)>& visit) const {
  std::error_code error;
  for (std::filesystem::directory_iterator next(folder_, error), end; next != end; next.increment(error))
    visit(next->path().filename());
  if (error) return std::unexpected(unreadable(error.message()));
  return {};
}

Result<std::optional<FileVersion>> FolderReader::examine(const std::string& path, Source source) {
  struct statx status{};
  const int flags = source == Source::Server ? AT_STATX_FORCE_SYNC : AT_STATX_SYNC_AS_STAT;
  if (::statx(AT_FDCWD, path.c_str(), flags, STATX_TYPE | STATX_SIZE | STATX_MTIME, &status) < 0) {
    const int error = errno;
    if (error == ENOENT) return std::nullopt;
    return std::unexpected(fmt::format("cannot look at {}: {}", one_line(path, 4 * kKiB), os::error_text(error)));
  }
  if (!S_ISREG(status.stx_mode)) return std::nullopt;
  if (find_unstorable(path) != std::string::npos)
    return std::unexpected(fmt::format("the name of {} is not UTF-8; rename it", one_line(path, 4 * kKiB)));
  return FileVersion{status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec, static_cast<std::int64_t>(status.stx_size)};
}

}  // namespace dagward::daemon
