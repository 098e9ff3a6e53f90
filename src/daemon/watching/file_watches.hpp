#pragma once

#include "daemon/background/background_calls.hpp"
#include "daemon/watching/folder_scanner.hpp"
#include "daemon/watching/waiting_files.hpp"
#include "daemon/watching/watch_trouble.hpp"

namespace dagward::daemon {

struct WatchTimes {
  Duration poll = 5s;    ///< The time between two checks for changes that the kernel does not report.
  Duration grace = 30s;  ///< How long a folder's trouble lasts before it is an incident.
};

/// Has the folder of each DAG with `watch` scanned off the loop, and brings what is found to the engine. It lives on
/// the loop.
class FileWatches {
 public:
  FileWatches(os::Loop& loop, BackgroundCalls& background, std::function<void()> decide_soon, WatchTimes times = {});

  /// A new engine lacks the files that the last one took but did not get committed, so every watch begins afresh.
  void forget_engine();
  /// Makes the watches equal to the engine's DAGs. Without `follows_schedules`, nothing is watched.
  void follow(engine::Engine& engine, Instant now, bool follows_schedules = true);
  /// Tells the engine of files and troubles. Call it before each decision, since any may leave room for a run.
  void hand_over(engine::Engine& engine, Instant now);

 private:
  struct Watch {
    std::string pattern;
    Duration settle{};
    FolderReader reader;
    std::shared_ptr<FolderScanner> scanner;
    WaitingFiles waiting;
    WatchTrouble trouble;
    FolderEvents::FolderId folder = FolderEvents::kNoFolder;
    std::set<std::string> touched;  ///< The names that the kernel has reported since the last scan began.
    BackgroundCalls::Ticket scan;   ///< It is set while a scan is under way.
    SteadyTime due;                 ///< The time of the next scan, or of the next check that this one does not hang.
    std::uint64_t progress = 0;     ///< The scanner's progress at the last such check.
  };

  void add(const Dag& dag, const engine::Engine& engine);
  void drop_unless(const std::function<bool(const std::string& dag, const Watch&)>& stays);
  void release(FolderEvents::FolderId folder);
  void note_events(const std::map<FolderEvents::FolderId, std::set<std::string>>& changes);
  void act_on_due();
  void begin_scan(const std::string& dag, Watch& watch);
  void end_scan(const std::string& dag, FolderScanner::Scan scan);
  void note_news(const std::string& dag);

  os::Loop& loop_;
  BackgroundCalls& background_;
  std::function<void()> decide_soon_;
  WatchTimes times_;
  std::optional<FolderEvents> events_;  ///< It is made for the first watch, since an account gets only so many.
  os::Timer<SteadyTime> timer_;
  std::map<std::string, Watch> watches_;
  std::set<std::string> with_news_;  ///< The DAGs whose watch has something for the engine.
};

}  // namespace dagward::daemon
