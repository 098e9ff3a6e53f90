#include "dagfile/folder/stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace dagward::dagfile {
namespace {

FileMetadata stamp_with(int flags, const std::string& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), flags | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) < 0) return {};
  return {.facts = {status.stx_dev_major, status.stx_dev_minor, static_cast<std::int64_t>(status.stx_ino),
                    static_cast<std::int64_t>(status.stx_size), status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec},
          .has_other_names = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 || status.stx_nlink > 1};
}

}  // namespace

// The first three facts are the device and the inode.
bool FileMetadata::is_of_same(const FileMetadata& other) const {
  return std::equal(facts.begin(), facts.begin() + 3, other.facts.begin());
}

FileMetadata stamp_of(const std::string& path) { return stamp_with(0, path); }

LinkState link_state_of(const std::string& path) {
  std::error_code not_a_link;
  const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
  return not_a_link ? LinkState() : LinkState{stamp_with(AT_SYMLINK_NOFOLLOW, path), target};
}

}  // namespace dagward::dagfile
