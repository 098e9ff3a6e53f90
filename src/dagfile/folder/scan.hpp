#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "dagfile/checker.hpp"
#include "dagfile/folder/changes.hpp"
#include "dagward/dagfile/folder.hpp"

namespace dagward::dagfile {

/// Each folder, symlink and file as it was when a scan read it.
using Snapshot = std::vector<std::pair<std::string, FileMetadata>>;

struct LoadedFile {
  DagFile file;
  std::optional<FileMetadata> stamp;    ///< It is unset if the file must be read again.
  std::optional<std::uint64_t> digest;  ///< It is unset if the file must be checked again, even with the same bytes.
  NamedFiles::Digests named_files;
};

/// DAG files by their paths.
using LoadedFiles = std::map<std::string, LoadedFile>;

/// One reading of the DAG folder. It has the feed watch each thing before it reads it.
class Scan {
 public:
  /// Lists the folder.
  Scan(os::Path folder, const os::Path& left_out, std::string default_timezone, ChangeFeed& feed);

  [[nodiscard]] const Listing& listing() const { return listing_; }

  /// Returns the listed files as they are now, or nothing once `stopping` is set. A file is checked again only if its
  /// bytes, or those of a file that it names, differ from those that `earlier` has.
  std::optional<LoadedFiles> load(const LoadedFiles& earlier, const std::atomic<bool>& stopping);

  /// Returns the tree of the file's folder, and that folder as it is written in `Dag::folder`.
  const std::pair<std::string, Result<Tree>>& tree_of(const std::string& path);

  /// Whether every path that was read still leads where it did. If not, the files and trees may be of two deploys.
  [[nodiscard]] bool is_of_one_deploy() const;

  Snapshot take_snapshot() { return std::move(snapshot_); }

 private:
  FileMetadata note_file(const std::string& path);
  void note_symlink(const os::Path& path);
  void note_named_file(const std::string& path);
  Checker new_checker();
  LoadedFile load_file(const std::string& path, FileMetadata stamp, const LoadedFiles& earlier, Checker& checker) const;

  os::Path folder_;
  std::string default_timezone_;
  ChangeFeed& feed_;
  /// The checkers of both threads read through this, so that all users of a base see the same bytes.
  NamedFiles named_files_;
  std::mutex named_files_mutex_;
  Snapshot snapshot_;
  ChangeFeed::Links links_;
  std::map<std::string, FileMetadata> folders_;  ///< It writes them as `Dag::folder` does.
  std::map<std::string, std::pair<std::string, Result<Tree>>, std::less<>> trees_;
  Listing listing_;
};

}  // namespace dagward::dagfile
