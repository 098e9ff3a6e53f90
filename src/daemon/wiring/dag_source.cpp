#include "daemon/wiring/dag_source.hpp"

#include <fmt/core.h>

namespace dagward::daemon {
namespace {

/// A daemon that has no commit waits this long for its first, and then starts without.
constexpr Duration kFirstCommitPatience = 5s;

/// No file ever arrives in a tree, and those that it has would count as new with each commit.
void refuse_watch_in_tree(DagFile& file, const Home& home) {
  if (!file.dag || !file.dag->watch.starts_with((home.git() / "").native())) return;
  file.dag = nullptr;
  file.error = one_line(file.path, 4 * kKiB) +
               ": 'watch' names a folder of the commit, where no file can arrive; give an absolute path";
}

}  // namespace

DagSource::DagSource(os::Loop& loop, Home home, const Config& config, BackgroundCalls& background, EngineDriver& driver,
                     std::function<void()> changed)
    : home_(std::move(home)),
      config_(config),
      driver_(driver),
      changed_(std::move(changed)),
      tree_calls_(background, "git trees"),
      keeper_(
          loop, home_, driver, tree_calls_,
          {.coming = [this] { return coming_commits(); }, .follows_git = [this] { return config_.git.has_value(); }}),
      deployer_(loop, home_, remote(), background, tree_calls_,
                {.swapped = [this] { take_swap(); },
                 .round_ended = std::bind_front(&DagSource::take_round, this),
                 .commits_in_use =
                     [this] {
                       std::set<std::string> commits = coming_commits();
                       commits.insert(keeper_.commits().begin(), keeper_.commits().end());
                       return commits;
                     }}),
      first_commit_timer_(loop, [this] { load_without_commit(); }),
      watcher_([this, &loop](Catalog catalog, std::uint64_t request) {
        loop.post(
            [this, catalog = std::move(catalog), request]() mutable { take_catalog(std::move(catalog), request); });
      }) {
  if (config_.git) {
    keeper_.look_for_missing();
  } else {
    trouble_.note("", {}, os::now().steady);
    choose_folder();
  }
}

std::optional<Remote> DagSource::remote() const {
  return config_.git.transform([&](const GitSettings& git) { return Remote{git, config_.secrets_dir}; });
}

std::set<std::string> DagSource::coming_commits() const {
  std::set<std::string> commits{deployer_.candidate(), deployer_.live() ? deployer_.live()->commit : "",
                                commit_ ? commit_->id : ""};
  commits.erase("");
  return commits;
}

std::uint64_t DagSource::choose_folder() {
  const std::shared_ptr<const Deployment> live = config_.git ? deployer_.live() : nullptr;
  const bool is_other = std::exchange(deployment_, live) != live;
  if (is_other) file_count_ = 0;
  if (live || !config_.git) folder_ = live ? os::absolute(home_.live_tree() / live->path) : config_.dags;
  if (folder_.empty()) return 0;
  first_commit_timer_.set(std::nullopt);
  const std::uint64_t request = watcher_.read({folder_, home_.root(), config_.timezone});
  if (is_other) first_request_ = request;
  return request;
}

void DagSource::reload(EngineDriver::Done done) {
  if (!config_.git) {
    trouble_.note("", {}, os::now().steady);
    deployer_.follow(std::nullopt, [](const Result<void>&) {});
    return read(std::move(done));
  }
  // What else the configuration says about the files must not wait for the remote.
  choose_folder();
  deployer_.follow(remote(), [this, done = std::move(done)](const Result<void>& fetched) mutable {
    read([fetched, done = std::move(done)](Answer<> answer) mutable {
      if (answer && !fetched) answer = refuse(Refusal::Kind::Invalid, fetched.error());
      done(std::move(answer));
    });
  });
}

void DagSource::read(EngineDriver::Done done) {
  const std::uint64_t request = choose_folder();
  if (folder_.empty()) return driver_.submit([](engine::Engine&, Instant) {}, std::move(done));
  readers_.emplace_back(request, std::move(done));
}

void DagSource::take_swap() {
  // The fetch that has brought this commit may also have brought the older ones that runs still have.
  if (config_.git && (!deployment_ || std::exchange(was_damaged_, false) || keeper_.lacks_trees()))
    keeper_.look_for_missing();
  first_request_ = choose_folder();
  if (folder_.empty()) first_commit_timer_.set(os::now().steady + kFirstCommitPatience);
}

void DagSource::take_round(const std::string& problem) {
  if (!trouble_.note(problem, config_.git->every, os::now().steady)) return;
  if (folder_.empty()) load_without_commit();
  // A commit that did not go live may have left its tree.
  keeper_.look_soon();
  changed_();
}

// The engine retires nothing in a folder that cannot be read, and opens an incident about it.
void DagSource::load_without_commit() {
  first_commit_timer_.set(std::nullopt);
  const std::string folder = storable(config_.dags.native());
  const std::string cause = trouble_.problem().empty() ? "the first fetch has not finished" : trouble_.problem();
  driver_.load({.folder = folder, .unreadable = {{folder, "no commit is live yet: " + cause}}});
}

bool DagSource::adopt_for_commit(Catalog& catalog) {
  const bool is_gone = catalog.unreadable.contains(folder_);
  const auto is_of_commit = [&](const auto& each) { return each.second.folder.contains(deployment_->commit); };
  // A tree that somebody is deleting must not pass for a commit that retires DAGs.
  const bool misleads =
      !is_gone && (catalog.files.size() < file_count_ || !std::ranges::all_of(catalog.trees, is_of_commit));
  if (is_gone || misleads) {
    was_damaged_ = true;
    deployer_.note_damage();
    driver_.decide_soon();
  }
  if (misleads) return false;
  if (file_count_ == 0) file_count_ = catalog.files.size();
  // The path names the commit, and a tree that is checked out again is as good as the first.
  for (auto& [folder, tree] : catalog.trees) tree = {.folder = tree.folder, .revision = deployment_->commit};
  for (DagFile& file : catalog.files) refuse_watch_in_tree(file, home_);
  catalog.history = deployment_->history;
  return true;
}

void DagSource::take_catalog(Catalog catalog, std::uint64_t request) {
  // Each swap ends with a new request, so a catalog that may be of another commit than `deployment_` can be dropped.
  if (request < first_request_ || (deployment_ && deployer_.is_swapping())) return;
  if (!deployment_ || adopt_for_commit(catalog)) {
    const auto commit = deployment_ ? std::optional(deployment_->history.front()) : std::nullopt;
    driver_.load(std::move(catalog));
    keeper_.look_soon();
    if (std::exchange(commit_, commit) != commit) changed_();
  }
  for (; !readers_.empty() && readers_.front().first <= request; readers_.pop_front())
    driver_.submit([](engine::Engine&, Instant) {}, std::move(readers_.front().second));
}

void DagSource::before_decision(engine::Engine& engine, Instant now) const {
  trouble_.tell(engine, !folder_.empty(), now);
}

std::optional<std::string> DagSource::hold() const {
  if (!config_.git) return std::nullopt;
  if (keeper_.is_unsure() || deployer_.is_damaged() || (!deployer_.live() && keeper_.lacks_trees()))
    return "the trees of commits must first be checked out again";
  return std::nullopt;
}

}  // namespace dagward::daemon
