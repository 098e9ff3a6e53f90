#pragma once

// Work on a whole tree of files. It follows no link within the tree, never enters another mount or file system, and
// reaches any depth. A top that is itself a mount point is not entered either. Nothing here throws.

#include <expected>
#include <functional>
#include <string>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Like `remove_tree`. The error names what had to stay and why, in words for a log.
std::expected<void, std::string> remove_tree_or_explain(const Path& path);

struct TreeSize {
  Bytes bytes = 0;  ///< What the files take on the disk, which for a sparse file is less than its length.
  std::int64_t files = 0;
};

/// Counts what it can read, for as long as `goes_on` allows.
TreeSize measure_tree(const Path& path, const std::function<bool()>& goes_on);

/// Whether the path is a link, or something is mounted on it. Changing its mode would then change another file's.
bool leads_elsewhere(const Path& path);

/// Whether something is mounted on the folder or anywhere below it. True if that cannot be found out.
bool holds_mount(const Path& folder);

}  // namespace dagward::os
