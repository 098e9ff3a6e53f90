#pragma once

#include <functional>
#include <memory>
#include <string>

#include "dagward/model/definition/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Reads the DAG folder on a thread of its own, and again when it changes. Only changed files are parsed again.
/// A file that is being written keeps its earlier content until it is closed and has been quiet for a moment.
/// A catalog's files and trees are all of one deploy: if a symlink is swapped during a reading, the reading is
/// repeated.
class FolderWatcher {
 public:
  struct Settings {
    os::Path folder;    ///< An absolute path.
    os::Path left_out;  ///< A folder to ignore: the home, in case it lies inside `folder`.
    std::string timezone;

    bool operator==(const Settings&) const = default;
  };

  /// Called on the watcher's thread after each reading. `request` is the number of the latest `read` that the catalog
  /// answers.
  using OnCatalog = std::function<void(Catalog catalog, std::uint64_t request)>;

  /// Every `compare_every`, the watcher compares the size and time of each file, to find changes that the kernel does
  /// not report.
  explicit FolderWatcher(OnCatalog on_catalog, Duration compare_every = 30s);
  ~FolderWatcher();

  /// Reads the folder now, and watches it from then on. Returns the number of this request.
  std::uint64_t read(Settings settings);

  /// Whether the folder may differ from the last catalog. It compares the size and time of each file on the calling
  /// thread, which may be any thread.
  [[nodiscard]] bool has_news() const;

 private:
  class Thread;
  std::unique_ptr<Thread> thread_;
};

}  // namespace dagward::dagfile
