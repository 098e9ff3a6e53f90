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

  /// Whether both are of the same file or folder, whatever has changed in it.
  [[nodiscard]] bool is_of_same(const FileMetadata& other) const;
  [[nodiscard]] std::int64_t size() const { return facts[3]; }
  bool operator==(const FileMetadata&) const = default;
};

/// Returns the path's stamp, following symlinks. On a network file system it asks the server, not the kernel's cache.
FileMetadata stamp_of(const std::string& path);

/// A symlink as it was at one moment. One that is swapped and then swapped back has the same target, but a new stamp.
struct LinkState {
  FileMetadata stamp;
  std::string target;  ///< It is empty if the path is no symlink.

  bool operator==(const LinkState&) const = default;
};

LinkState link_state_of(const std::string& path);

}  // namespace dagward::dagfile
