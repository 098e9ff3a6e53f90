#include "dagward/os/folder_identity.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>

namespace dagward::os {
namespace {

/// These may give a folder another number or time of birth while it stays the same folder.
constexpr std::array<std::int64_t, 7> kUnsteadyFileSystems{FUSE_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, CIFS_SUPER_MAGIC,
                                                           SMB2_SUPER_MAGIC, MSDOS_SUPER_MAGIC,     EXFAT_SUPER_MAGIC,
                                                           V9FS_MAGIC};

}  // namespace

// The time of birth is part of it because a new folder often gets the number of one that was just deleted.
std::expected<std::string, std::error_code> folder_identity(const Path& folder) {
  struct statx status{};
  struct statfs system{};
  if (::statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status) < 0 ||
      ::statfs(folder.c_str(), &system) < 0)
    return std::unexpected(std::error_code(errno, std::generic_category()));
  if (std::ranges::count(kUnsteadyFileSystems, system.f_type) > 0) return "";
  if ((status.stx_mask & STATX_BTIME) == 0) return std::to_string(status.stx_ino);
  return fmt::format("{} {}.{:09}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace dagward::os
