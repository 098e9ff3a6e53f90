#pragma once

#include "daemon/git/deployer.hpp"
#include "daemon/git/git_trouble.hpp"
#include "daemon/git/tree_keeper.hpp"
#include "dagward/dagfile/watcher.hpp"

namespace dagward::daemon {

/// Brings the DAG files to the driver, from the configuration's folder or from the live commit of its repository. After
/// a change of the configuration, the earlier files stay in force until a commit has taken their place. It lives on the
/// loop.
class DagSource {
 public:
  /// `config` must outlive it. `changed` is called when one of the answers below may have changed.
  DagSource(os::Loop& loop, Home home, const Config& config, BackgroundCalls& background, EngineDriver& driver,
            std::function<void()> changed);

  /// Follows the configuration as it is now, and fetches at once. `done` is told when the files are in force.
  void reload(EngineDriver::Done done);
  /// Reads the folder again, and does not fetch.
  void read(EngineDriver::Done done);
  /// Any thread may call this.
  [[nodiscard]] bool has_unread_files() const { return watcher_.has_news(); }

  void before_decision(engine::Engine& engine, Instant now) const;
  void note_run_ended() { keeper_.note_run_ended(); }
  /// A damaged tree may be the cause.
  void note_attempt_failed() { keeper_.look_soon(); }

  [[nodiscard]] const os::Path& folder() const { return folder_.empty() ? config_.dags : folder_; }
  /// Whether there are no files at all, since the daemon has started with `git` and no commit has gone live.
  [[nodiscard]] bool lacks_commit() const { return folder_.empty(); }
  /// The commit of the last files that the driver has got.
  [[nodiscard]] const std::optional<Commit>& commit() const { return commit_; }
  /// Why the repository's latest commit is not live. It is empty if the engine tells that as the folder's problem.
  [[nodiscard]] std::string problem() const { return folder_.empty() ? "" : trouble_.problem(); }
  /// Why tasks must wait: they would not find their trees.
  [[nodiscard]] std::optional<std::string> hold() const;

 private:
  [[nodiscard]] std::optional<Remote> remote() const;
  [[nodiscard]] std::set<std::string> coming_commits() const;
  /// Has the watcher read the folder that is in force now, if there is one. Returns the number of that request.
  std::uint64_t choose_folder();
  void take_swap();
  void take_round(const std::string& problem);
  void take_catalog(Catalog catalog, std::uint64_t request);
  /// Returns false if the driver must not get the catalog.
  bool adopt_for_commit(Catalog& catalog);
  void load_without_commit();

  Home home_;
  const Config& config_;
  EngineDriver& driver_;
  std::function<void()> changed_;

  os::Path folder_;  ///< The folder that the watcher reads. It is empty until there is one.
  std::shared_ptr<const Deployment> deployment_;  ///< What is in that folder, if it comes from git.
  std::uint64_t first_request_ = 0;               ///< The catalog of an earlier request may be of something else.
  std::size_t file_count_ = 0;                    ///< How many DAG files the deployment has.
  bool was_damaged_ = false;                      ///< Whether the live tree has lost files since the last swap.
  std::optional<Commit> commit_;
  std::deque<std::pair<std::uint64_t, EngineDriver::Done>> readers_;  ///< Each waits for that request's catalog.

  GitTrouble trouble_;
  SerialCalls tree_calls_;
  TreeKeeper keeper_;
  Deployer deployer_;
  os::Timer<SteadyTime> first_commit_timer_;
  dagfile::FolderWatcher watcher_;
};

}  // namespace dagward::daemon
