#pragma once

#include <set>

#include "daemon/git/remote.hpp"

namespace dagward::daemon {

/// The home's bare copy of the remote. It is only a cache: what is deleted or damaged is fetched again. An object is
/// only a path. Each call blocks, and throws as `run_git` does. `fetch` and `compact` must not run at the same time.
class Repository {
 public:
  Repository(const Home& home, std::stop_token stop) : folder_(home.git() / "repository"), stop_(std::move(stop)) {}

  [[nodiscard]] const os::Path& folder() const { return folder_; }
  [[nodiscard]] bool exists() const;

  /// Fetches the head, and returns its commit, which may have moved on meanwhile. The folder above must exist.
  [[nodiscard]] std::string fetch(const Remote& remote, const Remote::Head& head) const;
  /// Removes the repository if git finds it damaged.
  void discard_if_damaged() const;
  /// After every so many fetches, drops all that neither the last head nor these commits need.
  void compact(const std::set<std::string>& kept) const;

  /// Writes the commit's files into the empty folder, as a clone with no configuration would. `index` is a path for a
  /// file that `list` needs.
  void check_out(const std::string& commit, const os::Path& folder, const os::Path& index) const;
  /// Returns the records that `git ls-files` gives for a checkout, with these arguments.
  [[nodiscard]] std::vector<std::string> list(const os::Path& folder, const os::Path& index,
                                              std::vector<std::string> arguments) const;
  /// Returns the commit and its first parents, up to a limit. If git fails, it has only the commit's id.
  [[nodiscard]] std::vector<Commit> history(const std::string& commit) const;

 private:
  /// Runs git without the account's configuration, so that no filter that an attribute names can run.
  std::string run(std::vector<std::string> arguments, Variables env = {}) const;
  void create() const;
  void remove_leftovers() const;

  os::Path folder_;
  std::stop_token stop_;
};

}  // namespace dagward::daemon
