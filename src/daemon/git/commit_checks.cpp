#include "daemon/git/commit_checks.hpp"

#include <fmt/core.h>

#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

namespace fs = std::filesystem;

void refuse_paths(const std::vector<std::string>& paths, std::string_view what) {
  if (!paths.empty()) throw UnfitCommit(fmt::format("has {}: {}", what, one_line(some_of(paths), 1000)));
}

bool leaves_folder(const os::Path& link, const os::Path& folder) {
  // A loop of links leads nowhere, and so not outside.
  std::error_code loops;
  const os::Path target = fs::weakly_canonical(link.parent_path() / fs::read_symlink(link), loops);
  return !loops && std::ranges::mismatch(folder, target).in1 != folder.end();
}

}  // namespace

void check_is_whole(const Repository& repository, const os::Path& folder, const os::Path& index) {
  const os::Path resolved = fs::canonical(folder);
  std::vector<std::string> submodules;
  std::vector<std::string> links;
  for (const std::string& record : repository.list(folder, index, {"--stage"})) {
    const std::string path = record.substr(record.find('\t') + 1);
    if (record.starts_with("160000")) submodules.push_back(path);
    if (record.starts_with("120000") && leaves_folder(resolved / path, resolved)) links.push_back(path);
  }
  refuse_paths(submodules, "submodules, which Dagward does not fetch");
  refuse_paths(repository.list(folder, index, {":(attr:filter=lfs)"}),
               "files in Git LFS, which Dagward does not fetch");
  refuse_paths(repository.list(folder, index, {":(attr:filter=git-crypt)"}),
               "files under git-crypt, which Dagward does not decrypt");
  refuse_paths(links, "symlinks that lead out of the repository");
}

void check_has_dags(const os::Path& tree, const std::string& path) {
  if (!fs::is_directory(tree / path))
    throw UnfitCommit(fmt::format("has no folder {}, which 'path' names", in_quotes(path)));
  const dagfile::Listing listing = dagfile::list_dag_files(os::absolute(tree / path));
  if (!listing.unreadable.empty()) throw std::runtime_error(listing.unreadable.begin()->second);
  if (listing.files.empty() && !listing.has_disabled_files) {
    throw UnfitCommit(
        fmt::format("has no DAG files in {}; if that is meant, commit a file named _none.yaml there", in_quotes(path)));
  }
}

}  // namespace dagward::daemon
