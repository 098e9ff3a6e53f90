#pragma once

#include "daemon/background/serial_calls.hpp"
#include "daemon/driver/driver.hpp"
#include "daemon/git/tree_store.hpp"

namespace dagward::daemon {

/// Keeps the trees on the disk equal to the commits that are in use: it removes the others, and checks out again those
/// that are missing. It goes only by what the engine has committed. It lives on the loop.
class TreeKeeper {
 public:
  struct Hooks {
    /// Returns the commits that the engine may not have yet, but may get.
    std::function<std::set<std::string>()> coming;
    std::function<bool()> follows_git;
  };

  TreeKeeper(os::Loop& loop, const Home& home, EngineDriver& driver, SerialCalls& tree_calls, Hooks hooks);
  ~TreeKeeper() { stop_.request_stop(); }
  TreeKeeper(const TreeKeeper&) = delete;
  TreeKeeper& operator=(const TreeKeeper&) = delete;

  /// The trees or their users have changed, so it looks soon.
  void look_soon();
  /// Looks soon, if the end of a run could have freed a tree.
  void note_run_ended();
  /// Trees may be missing, so `is_unsure` holds until it has looked again.
  void look_for_missing();

  [[nodiscard]] bool is_unsure() const { return answered_doubts_ < doubts_; }
  [[nodiscard]] bool lacks_trees() const { return lacks_trees_; }
  /// The commits that had a tree when it last looked.
  [[nodiscard]] const std::set<std::string>& commits() const { return last_.commits; }

 private:
  void look();
  void keep_only(std::set<std::string> commits);

  std::stop_source stop_;
  TreeStore trees_;
  EngineDriver& driver_;
  SerialCalls& tree_calls_;
  Hooks hooks_;
  os::Timer<SteadyTime> timer_;
  TreeStore::Tidied last_;
  bool has_work_;  ///< It is false in a home that has nothing from git, which is then left alone.
  bool is_looking_ = false;
  bool lacks_trees_ = false;
  std::uint64_t doubts_ = 0;
  std::uint64_t answered_doubts_ = 0;
};

}  // namespace dagward::daemon
