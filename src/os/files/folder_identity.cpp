#include "dagward/os/folder_identity.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

namespace dagward::os {
namespace {

std::string birth_in(const struct statx& status) {
  if ((status.stx_mask & STATX_BTIME) == 0) return "";
  return fmt::format("{}.{:09}", status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace

// The time of birth is part of it because a new folder often gets the number of one that was just deleted.
std::expected<std::string, std::error_code> folder_identity(const Path& folder) {
  struct statx status{};
  struct statfs system{};
  if (::statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_NLINK | STATX_BTIME, &status) < 0 ||
      (status.stx_nlink == 1 && ::statfs(folder.c_str(), &system) < 0))
    return std::unexpected(std::error_code(errno, std::generic_category()));
  // The first write to a folder of an image's layer gives it a new time of birth and a link count of 1. It keeps the
  // layer's number, which no other folder can get, so the number is enough.
  const bool is_merged = system.f_type == OVERLAYFS_SUPER_MAGIC;
  const std::string birth = is_merged ? "" : birth_in(status);
  return birth.empty() ? std::to_string(status.stx_ino) : fmt::format("{} {}", status.stx_ino, birth);
}

bool is_same_folder(std::string_view earlier, std::string_view later) {
  return later == earlier || later == earlier.substr(0, earlier.find(' '));
}

std::string time_of_birth(const Path& folder) {
  struct statx status{};
  return ::statx(AT_FDCWD, folder.c_str(), 0, STATX_BTIME, &status) < 0 ? "" : birth_in(status);
}

}  // namespace dagward::os
