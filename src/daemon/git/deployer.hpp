#pragma once

#include "daemon/background/serial_calls.hpp"
#include "daemon/git/tree_store.hpp"

namespace dagward::daemon {

/// Follows the remote in rounds. A round fetches, checks the new commit out, and swaps the link to it. Whatever fails,
/// the commit that was live stays so. It lives on the loop, and runs git off it.
class Deployer {
 public:
  using Done = std::move_only_function<void(Result<void>)>;

  struct Hooks {
    /// `live` or the link may have changed, or the daemon has found that there is nothing to resume.
    std::function<void()> swapped;
    /// A round has ended, with this problem or with an empty text.
    std::function<void(const std::string& problem)> round_ended;
    /// Returns the commits that have a tree, which the repository must keep.
    std::function<std::set<std::string>()> commits_in_use;
  };

  /// All work on the trees goes through `tree_calls`. With a remote, it first resumes the commit that was last live.
  Deployer(os::Loop& loop, Home home, std::optional<Remote> remote, BackgroundCalls& background,
           SerialCalls& tree_calls, Hooks hooks);
  ~Deployer() { stop_.request_stop(); }
  Deployer(const Deployer&) = delete;
  Deployer& operator=(const Deployer&) = delete;

  /// Follows this remote from now on, and calls `done` after a round that begins after this call. With no remote, no
  /// commit is live any more.
  void follow(std::optional<Remote> remote, Done done);
  /// Has the live tree and its link made whole again.
  void note_damage();

  /// It is a new object after each swap, and null while no commit is live.
  [[nodiscard]] const std::shared_ptr<const Deployment>& live() const { return live_; }
  /// The commit that is on its way to going live, or an empty text.
  [[nodiscard]] const std::string& candidate() const { return candidate_; }
  /// Whether the link may lead to another commit than `live`.
  [[nodiscard]] bool is_swapping() const { return is_swapping_; }
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  void resume();
  void begin_round();
  void fetch();
  void deploy(const std::string& commit, const std::string& path, const std::function<void(const std::string&)>& then);
  void swap_to(const Deployment& deployment, const std::function<void(const std::string&)>& then);
  void end_round(const std::string& problem);
  void rest();

  Home home_;
  std::optional<Remote> remote_;
  SerialCalls repository_calls_;
  SerialCalls& tree_calls_;
  Hooks hooks_;
  os::Timer<SteadyTime> timer_;
  std::stop_source stop_;  ///< A change of the remote stops it, and the next round has a new one.

  std::shared_ptr<const Deployment> live_;
  std::string candidate_;
  /// The last commit that must not go live, and why. It is not checked out again for each round.
  std::pair<std::string, std::string> unfit_;
  std::vector<Done> awaiting_this_round_;
  std::vector<Done> awaiting_next_round_;
  bool is_busy_ = false;
  bool is_swapping_ = false;
  bool is_damaged_ = false;
  bool has_problem_ = false;
  bool has_fetched_ = false;  ///< Whether this round may have added to the repository.
  bool is_suspect_ = false;   ///< Whether the last round failed in a way that a damaged repository could explain.
};

}  // namespace dagward::daemon
