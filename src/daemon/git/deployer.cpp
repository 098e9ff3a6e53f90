#include "daemon/git/deployer.hpp"

#include <fmt/core.h>

#include "daemon/git/commit_checks.hpp"
#include "daemon/host/log.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kLongestFetchDelay = 1min;
/// Whoever is deleting the tree gets this long to finish.
constexpr Duration kRepairDelay = 1s;

std::string not_live(const std::string& commit, std::string_view why) {
  return fmt::format("commit {} is not put live: {}", short_id(commit), why);
}

}  // namespace

Deployer::Deployer(os::Loop& loop, Home home, std::optional<Remote> remote, BackgroundCalls& background,
                   SerialCalls& tree_calls, Hooks hooks)
    : home_(std::move(home)),
      remote_(std::move(remote)),
      repository_calls_(background, "git fetch"),
      tree_calls_(tree_calls),
      hooks_(std::move(hooks)),
      timer_(loop, [this] { begin_round(); }) {
  if (remote_) resume();
}

void Deployer::resume() {
  is_busy_ = true;
  tree_calls_.run([trees = TreeStore(home_, stop_.get_token())] { return trees.resume(); },
                  [this](Result<std::optional<Deployment>> last) {
                    if (!last) log::warning("the last commit cannot go on: " + last.error());
                    if (last && *last && remote_) live_ = std::make_shared<const Deployment>(std::move(**last));
                    hooks_.swapped();
                    is_busy_ = false;
                    begin_round();
                  });
}

void Deployer::follow(std::optional<Remote> remote, Done done) {
  if (remote != remote_) {
    remote_ = std::move(remote);
    stop_.request_stop();
    unfit_ = {};
  }
  if (!remote_) {
    live_.reset();
    is_damaged_ = false;
    return done({});
  }
  awaiting_next_round_.push_back(std::move(done));
  begin_round();
}

void Deployer::note_damage() {
  if (!live_ || std::exchange(is_damaged_, true)) return;
  log::warning(
      fmt::format("the tree of commit {} has lost files, so it is checked out again", short_id(live_->commit)));
  if (!is_busy_) rest();
}

void Deployer::begin_round() {
  if (is_busy_) return;
  timer_.set(std::nullopt);
  if (!remote_) {
    for (Done& done : std::exchange(awaiting_next_round_, {})) done({});
    return;
  }
  is_busy_ = true;
  awaiting_this_round_ = std::exchange(awaiting_next_round_, {});
  if (stop_.stop_requested()) stop_ = {};
  if (!is_damaged_) return fetch();
  // This needs no remote. If it fails, the fetch brings what it lacked.
  deploy(live_->commit, live_->path, [this](const std::string&) { fetch(); });
}

void Deployer::fetch() {
  if (stop_.stop_requested()) return end_round("");
  struct Found {
    std::string commit;
    bool is_fetched = false;
  };
  const std::set<std::string> known{live_ && !is_damaged_ ? live_->commit : "", unfit_.first};
  repository_calls_.run(
      [home = home_, remote = *remote_, stop = stop_.get_token(), known, is_suspect = is_suspect_]() -> Found {
        const Repository repository(home, stop);
        const auto is_known = [&](const std::string& commit) { return known.contains(commit) && repository.exists(); };
        if (const std::string id = lower_ascii(remote.settings.ref); remote.is_pinned() && is_known(id)) return {id};
        const Remote::Head head = remote.find_head(stop);
        if (is_known(head.commit)) return {head.commit};
        TreeStore(home, stop).make_folders();
        if (is_suspect) repository.discard_if_damaged();
        return {repository.fetch(remote, head), true};
      },
      [this](const Result<Found>& found) {
        if (stop_.stop_requested()) return end_round("");
        is_suspect_ = !found;
        if (!found) return end_round(remote_->failure(found.error()));
        has_fetched_ = found->is_fetched;
        const std::string& path = remote_->settings.path;
        if (live_ && !is_damaged_ && live_->commit == found->commit && live_->path == path) return end_round("");
        if (found->commit == unfit_.first) return end_round(unfit_.second);
        deploy(found->commit, path, std::bind_front(&Deployer::end_round, this));
      });
}

void Deployer::deploy(const std::string& commit, const std::string& path,
                      const std::function<void(const std::string&)>& then) {
  candidate_ = commit;
  tree_calls_.run(
      [trees = TreeStore(home_, stop_.get_token()), commit, path]() -> Result<Deployment> {
        try {
          return trees.prepare(commit, path);
        } catch (const UnfitCommit& unfit) {
          return std::unexpected(unfit.what());
        }
      },
      [this, commit, then](const Result<Result<Deployment>>& prepared) {
        if (stop_.stop_requested()) return then("");
        is_suspect_ = !prepared;
        if (!prepared) return then(not_live(commit, prepared.error()));
        if (*prepared) return swap_to(**prepared, then);
        unfit_ = {commit, not_live(commit, "it " + prepared->error())};
        then(unfit_.second);
      });
}

void Deployer::swap_to(const Deployment& deployment, const std::function<void(const std::string&)>& then) {
  is_swapping_ = true;
  const auto next = std::make_shared<const Deployment>(deployment);
  tree_calls_.run(
      [trees = TreeStore(home_, {}), next] { trees.put_live(*next); },
      [this, next, then](const Result<void>& swapped) {
        is_swapping_ = false;
        if (swapped && remote_) {
          live_ = next;
          is_damaged_ = false;
          log::info(fmt::format("commit {} goes live: {}", short_id(next->commit), next->history.front().subject));
        }
        hooks_.swapped();
        then(swapped ? "" : not_live(next->commit, swapped.error()));
      });
}

void Deployer::end_round(const std::string& problem) {
  candidate_.clear();
  has_problem_ = !problem.empty();
  // A round that was stopped says nothing about the remote that is in force now.
  const bool was_stopped = stop_.stop_requested();
  if (!was_stopped) hooks_.round_ended(problem);
  for (Done& done : std::exchange(awaiting_this_round_, {})) {
    if (was_stopped) {
      awaiting_next_round_.push_back(std::move(done));
    } else {
      done(problem.empty() ? Result<void>() : std::unexpected(problem));
    }
  }
  if (!std::exchange(has_fetched_, false) || was_stopped) return rest();
  repository_calls_.run(
      [repository = Repository(home_, stop_.get_token()), kept = hooks_.commits_in_use()] { repository.compact(kept); },
      [this](const Result<void>& compacted) {
        if (!compacted) log::warning("the copy of the repository cannot be compacted: " + compacted.error());
        rest();
      });
}

void Deployer::rest() {
  is_busy_ = false;
  if (!remote_ || !awaiting_next_round_.empty()) return timer_.set(os::now().steady);
  const Duration longest = has_problem_ ? kLongestFetchDelay : is_damaged_ ? kRepairDelay : Duration::max();
  timer_.set(os::now().steady + std::min(remote_->settings.every, longest));
}

}  // namespace dagward::daemon
