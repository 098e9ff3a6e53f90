#include "daemon/git/tree_keeper.hpp"

#include "daemon/host/log.hpp"

namespace dagward::daemon {
namespace {

/// Runs that end within this time share one look.
constexpr Duration kTreeLookDelay = 500ms;
constexpr Duration kTreeRetryDelay = 5s;

}  // namespace

TreeKeeper::TreeKeeper(os::Loop& loop, const Home& home, EngineDriver& driver, SerialCalls& tree_calls, Hooks hooks)
    : trees_(home, stop_.get_token()),
      driver_(driver),
      tree_calls_(tree_calls),
      hooks_(std::move(hooks)),
      timer_(loop, [this] { look(); }),
      has_work_(trees_.exists()) {}

void TreeKeeper::look_soon() {
  has_work_ = has_work_ || hooks_.follows_git();
  if (has_work_ && !timer_.is_set()) timer_.set(os::now().steady + kTreeLookDelay);
}

void TreeKeeper::note_run_ended() {
  if (has_work_ && (is_looking_ || lacks_trees_ || last_.commits != hooks_.coming())) look_soon();
}

void TreeKeeper::look_for_missing() {
  ++doubts_;
  has_work_ = true;
  look();
}

void TreeKeeper::look() {
  if (is_looking_) return timer_.set(os::now().steady + kTreeLookDelay);
  is_looking_ = true;
  const auto in_use = std::make_shared<std::set<std::string>>();
  driver_.submit([in_use](engine::Engine& engine, Instant) { *in_use = engine.revisions_in_use(); },
                 [this, in_use](const Answer<>& committed) {
                   if (committed) return keep_only(std::move(*in_use));
                   is_looking_ = false;
                   timer_.set(os::now().steady + kTreeLookDelay);
                 });
}

void TreeKeeper::keep_only(std::set<std::string> commits) {
  commits.merge(hooks_.coming());
  const bool follows_git = hooks_.follows_git();
  tree_calls_.run(
      [trees = trees_, commits, follows_git] {
        TreeStore::Tidied tidied = trees.keep_only(commits);
        if (!follows_git) trees.abandon();
        return tidied;
      },
      [this, commits, doubts = doubts_](Result<TreeStore::Tidied> tidied) {
        is_looking_ = false;
        if (!tidied) {
          timer_.set(os::now().steady + kTreeRetryDelay);
          tidied = {commits, {"the trees of old commits cannot be removed: " + tidied.error()}};
        }
        for (const std::string& problem : tidied->problems) {
          if (!last_.problems.contains(problem)) log::warning(problem);
        }
        last_ = std::move(*tidied);
        const bool was_lacking = std::exchange(lacks_trees_, last_.commits != commits);
        if (std::exchange(answered_doubts_, doubts) != doubts || was_lacking != lacks_trees_) driver_.decide_soon();
        if (is_unsure()) look();
      });
}

}  // namespace dagward::daemon
