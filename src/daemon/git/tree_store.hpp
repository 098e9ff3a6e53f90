#pragma once

#include "daemon/git/repository.hpp"

namespace dagward::daemon {

/// A commit whose tree is on the disk, and its DAG folder.
struct Deployment {
  std::string commit;
  std::string path;
  std::vector<Commit> history;
};

/// The trees of commits in the home, and the link to the live one. A folder that is named after a commit is whole,
/// read-only and on the disk, whenever the daemon is killed. An object is only a path. Each call blocks, throws
/// `std::runtime_error`, and must not run at the same time as another.
class TreeStore {
 public:
  TreeStore(const Home& home, const std::stop_token& stop) : home_(home), repository_(home, stop) {}

  /// Whether a daemon has ever followed a repository in this home, and has not cleared up after it.
  [[nodiscard]] bool exists() const;
  void make_folders() const;

  /// Makes sure of the commit's tree, and throws `UnfitCommit` if it must not go live.
  [[nodiscard]] Deployment prepare(const std::string& commit, const std::string& path) const;
  void put_live(const Deployment& deployment) const;
  /// Returns what was last put live, if anything was, and makes sure of its tree and the link.
  [[nodiscard]] std::optional<Deployment> resume() const;

  struct Tidied {
    std::set<std::string> commits;  ///< The commits that have a tree now.
    std::set<std::string> problems;
  };
  /// Makes sure of these commits' trees, and removes all else.
  [[nodiscard]] Tidied keep_only(const std::set<std::string>& commits) const;
  /// Forgets which commit is live. If no tree is left, the repository goes too.
  void abandon() const;

 private:
  [[nodiscard]] os::Path record() const { return home_.git() / "live"; }
  [[nodiscard]] os::Path new_draft() const;
  /// Checks the commit out, unless it has a tree in which no file has changed.
  void add(const std::string& commit) const;
  void point_link_at(const std::string& commit) const;

  Home home_;
  Repository repository_;
};

}  // namespace dagward::daemon
