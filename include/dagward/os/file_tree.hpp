#pragma once

// Operations on a whole tree of files, of any depth. They follow no link within the tree, and never enter another mount
// or file system, not even when the top of the tree is a mount point. Nothing here throws.

#include <expected>
#include <functional>
#include <string>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Like `remove_tree`, but the error says what could not be removed and why, in words for a log.
std::expected<void, std::string> remove_tree_or_explain(const Path& path);

struct TreeSize {
  Bytes bytes = 0;  ///< What the files take on the disk, which for a sparse file is less than its length.
  std::int64_t files = 0;
};

/// Measures the files that can be read. It stops early, with a partial count, once `goes_on` returns false.
TreeSize measure_tree(const Path& path, const std::function<bool()>& goes_on);

/// Whether the open folder has no entry. It is false if that cannot be found out.
bool is_empty_folder(const Fd& folder);

/// Whether the path is a link or a mount point, so that changing its mode would change that of another file.
bool is_link_or_mount(const Path& path);

/// Returns a path as the kernel writes it in a table of mounts.
std::string escaped_for_mount_table(const Path& path);

/// Whether something is mounted on the folder or anywhere below it. It returns true if that cannot be found out.
bool holds_mount(const Path& folder);

}  // namespace dagward::os
