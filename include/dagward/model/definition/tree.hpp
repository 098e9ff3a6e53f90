#pragma once

#include <string>

namespace dagward {

/// The files beside a DAG file, as one deploy has left them. All tasks of a run work in the same tree, even if a
/// symlink on the way to the DAG folder is swapped meanwhile.
struct Tree {
  /// The DAG file's folder with every symlink resolved. If it is empty, tasks work in `Dag::folder` as they find it.
  std::string folder;
  /// Tells the folder from another that later has the same path. It is empty if the path is proof enough.
  std::string identity;
  std::string revision;  ///< The commit's full id, if the tree comes from the configuration's `git`.

  bool operator==(const Tree&) const = default;
};

struct Commit {
  std::string id;
  std::string author;
  std::string subject;

  bool operator==(const Commit&) const = default;
};

/// Returns the start of a commit's id, as people write it.
inline std::string short_id(const std::string& commit) { return commit.substr(0, 10); }

}  // namespace dagward
