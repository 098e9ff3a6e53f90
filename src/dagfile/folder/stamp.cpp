#include "dagfile/folder/stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace dagward::dagfile {

FileMetadata stamp_of(const std::string& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) < 0) return {};
  return {.facts = {status.stx_dev_major, status.stx_dev_minor, static_cast<std::int64_t>(status.stx_ino),
                    static_cast<std::int64_t>(status.stx_size), status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec},
          .has_other_names = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 || status.stx_nlink > 1};
}

}  // namespace dagward::dagfile
