#pragma once

#include <array>
#include <functional>

#include "daemon/watching/file_ledger.hpp"
#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// Reads the folder of a `watch` pattern. It opens no file, so the daemon needs no right to their content. Every call
/// but `folder`, `path_of` and `matches` may block.
class FolderReader {
 public:
  struct Stamp {
    std::array<std::uint64_t, 3> identity{};  ///< It differs once another folder is at the path.
    std::array<std::int64_t, 2> changed{};    ///< It differs once a name in the folder has come or gone.
  };

  /// On a network file system, only the server knows for certain, and asking it takes time.
  enum class Source : std::uint8_t { Cache, Server };

  explicit FolderReader(const os::Path& pattern) : folder_(pattern.parent_path()), names_(pattern.filename()) {}

  [[nodiscard]] const os::Path& folder() const { return folder_; }
  [[nodiscard]] std::string path_of(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] bool matches(const std::string& name) const;

  /// Returns why this process can see no file of the pattern, if that is so.
  [[nodiscard]] std::optional<std::string> access_problem() const;
  [[nodiscard]] Stamp stamp() const;
  /// Calls `visit` with each name in the folder, whether or not it matches.
  Result<void> list(const std::function<void(const std::string& name)>& visit) const;
  /// Gives no version if the path leads to no plain file, and an error for a file that can get no run.
  static Result<std::optional<FileVersion>> examine(const std::string& path, Source source);

 private:
  [[nodiscard]] std::string unreadable(const std::string& reason) const;

  os::Path folder_;
  std::string names_;
};

}  // namespace dagward::daemon
