#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace dagward::dagfile {

/// What tells that a file or a folder has changed, without reading it.
struct Stamp {
  std::array<std::int64_t, 6> facts{};  ///< All zero for one that cannot be reached.
  bool has_other_names = false;  ///< It is mounted here or has hard links, so it can change through another folder.

  bool operator==(const Stamp&) const = default;
};

/// Follows symlinks. On a network file system it asks the server, and not the kernel's cache.
Stamp stamp_of(const std::string& path);

}  // namespace dagward::dagfile
