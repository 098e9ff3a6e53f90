#pragma once

#include <string_view>
#include <vector>

namespace dagward::os {

/// One line of a table of mounts. Its paths are as the kernel writes them, with escapes.
struct Mount {
  std::string_view root;  ///< The folder of the file system that is mounted.
  std::string_view point;
  std::string_view type;
  std::string_view options;  ///< Those of the file system, with commas between them.
};

/// Splits the text of a `mountinfo` file, which must outlive the result.
std::vector<Mount> parse_mounts(std::string_view table);

}  // namespace dagward::os
