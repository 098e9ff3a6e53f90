#pragma once

#include <span>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Reads a small file with an entry on each line, in any encoding and with any line ends that a DAG file may have. The
/// error names the file.
Result<std::string> read_list_file(const os::Path& path);

/// The patterns of one `.dagwardignore`, which mean what they would in a `.gitignore`.
class IgnorePatterns {
 public:
  /// The lines of `text` end in `\n`. A malformed pattern matches nothing, as in git.
  explicit IgnorePatterns(std::string_view text);

  /// Returns whether the last pattern that matches ignores the file or folder, or nothing if none matches. `path` has
  /// the names that lead to it from the folder of the patterns.
  [[nodiscard]] std::optional<bool> ignores(std::span<const std::string> path, bool is_folder) const;

 private:
  struct Pattern {
    std::vector<std::string> parts;  ///< Each is a glob for one name, or `**` for any number of names.
    bool is_negated = false;
    bool is_for_folders = false;
  };

  void add(std::string_view line);

  std::vector<Pattern> patterns_;
};

}  // namespace dagward::dagfile
