#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace dagward::dagfile {

/// The metadata that shows whether a file or a folder has changed, without reading it.
struct FileMetadata {
  std::array<std::int64_t, 6> facts{};  ///< They are all zero if the path cannot be reached.
  /// Whether the file is a mount or has hard links, so that it can change through another folder.
  bool has_other_names = false;

  bool operator==(const FileMetadata&) const = default;
};

/// Returns the path's stamp, following symlinks. On a network file system it asks the server, not the kernel's cache.
FileMetadata stamp_of(const std::string& path);

}  // namespace dagward::dagfile
