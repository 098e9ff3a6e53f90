#include "daemon/git/repository.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

namespace fs = std::filesystem;

constexpr int kLongestHistory = 1000;
constexpr int kMostPacks = 20;
const std::string kFetchedRef = "refs/dagward/fetched";
const std::string kKeptRefs = "refs/dagward/kept/";

}  // namespace

std::string Repository::run(std::vector<std::string> arguments, Variables env) const {
  env.insert({{"GIT_DIR", folder_},
              {"GIT_CONFIG_NOSYSTEM", "1"},
              {"GIT_ATTR_NOSYSTEM", "1"},
              {"GIT_CONFIG_GLOBAL", "/dev/null"}});
  return run_git({.arguments = std::move(arguments), .env = std::move(env)}, stop_);
}

bool Repository::exists() const { return fs::exists(folder_); }

void Repository::create() const {
  const os::Path draft = folder_.native() + ".new";
  os::remove_tree(draft);
  os::make_folder(draft, 0700);
  run({"init", "--quiet", "--bare", "--template="}, {{"GIT_DIR", draft}});
  os::publish(draft, folder_);
}

// No other git writes here, so whatever looks like one at work is from one that was killed.
void Repository::remove_leftovers() const {
  std::vector<os::Path> leftovers;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    const bool lacks_index = name.ends_with(".pack") && !fs::exists(os::Path(entry).replace_extension(".idx"));
    if (name.ends_with(".lock") || name.ends_with(".keep") || name.starts_with("tmp_") || name.starts_with(".tmp-") ||
        lacks_index)
      leftovers.push_back(entry);
  }
  for (const os::Path& path : leftovers) os::remove_tree(path);
}

std::string Repository::fetch(const Remote& remote, const Remote::Head& head) const {
  if (!exists()) create();
  remove_leftovers();
  try {
    // Git reports progress only while it keeps what comes as a pack, and without that it would pass for hanging.
    remote.run({"--git-dir", folder_, "-c", "fetch.unpackLimit=1", "fetch", "--progress", "--no-tags", "--no-prune",
                "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head", "--no-write-commit-graph",
                "--update-shallow", "--", remote.settings.url, fmt::format("+{}:{}", head.ref, kFetchedRef)},
               stop_);
  } catch (const std::runtime_error&) {
    // Half a pack may be what has filled the disk.
    remove_leftovers();
    throw;
  }
  return std::string(trim(run({"rev-parse", "--verify", kFetchedRef + "^{commit}"})));
}

void Repository::discard_if_damaged() const try {
  if (exists()) run({"fsck", "--no-dangling", "--no-progress"});
} catch (const GitError&) {
  os::remove_tree(folder_);
}

void Repository::compact(const std::set<std::string>& kept) const {
  const auto is_pack = [](const fs::directory_entry& entry) { return entry.path().extension() == ".pack"; };
  if (std::ranges::count_if(fs::directory_iterator(folder_ / "objects/pack"), is_pack) <= kMostPacks) return;
  const std::string earlier = run({"for-each-ref", "--format=%(objectname)", kKeptRefs});
  for (const std::string_view commit : split_words(earlier)) {
    if (!kept.contains(std::string(commit))) run({"update-ref", "-d", kKeptRefs + std::string(commit)});
  }
  // A tree can outlive its commit, if the repository was made anew after a force-push.
  std::vector<std::string> lookup{"rev-list", "--no-walk", "--ignore-missing", kFetchedRef};
  lookup.insert(lookup.end(), kept.begin(), kept.end());
  const std::string present = run(std::move(lookup));
  for (const std::string_view commit : split_words(present))
    run({"update-ref", kKeptRefs + std::string(commit), std::string(commit)});
  try {
    run({"gc", "--quiet", "--force", "--prune=now"});
  } catch (const std::runtime_error&) {
    remove_leftovers();
    throw;
  }
}

void Repository::check_out(const std::string& commit, const os::Path& folder, const os::Path& index) const {
  run({"-C", folder, "read-tree", "--reset", "-u", commit}, {{"GIT_WORK_TREE", folder}, {"GIT_INDEX_FILE", index}});
}

std::vector<std::string> Repository::list(const os::Path& folder, const os::Path& index,
                                          std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"-C", folder, "ls-files", "-z"});
  const std::string listing = run(std::move(arguments), {{"GIT_WORK_TREE", folder}, {"GIT_INDEX_FILE", index}});
  std::vector<std::string> records;
  for (const std::string_view record : split(listing, '\0')) {
    if (!record.empty()) records.emplace_back(record);
  }
  return records;
}

std::vector<Commit> Repository::history(const std::string& commit) const try {
  const std::string log = run({"log", "-z", "--first-parent", fmt::format("--max-count={}", kLongestHistory),
                               "--format=%H%x00%an%x00%s", commit, "--"});
  const auto fields = split(log, '\0');
  std::vector<Commit> commits;
  for (std::size_t at = 0; at + 2 < fields.size(); at += 3)
    commits.push_back({std::string(fields[at]), one_line(fields[at + 1], 100), one_line(fields[at + 2], 200)});
  return commits;
} catch (const std::runtime_error&) {
  return {{.id = commit}};
}

}  // namespace dagward::daemon
