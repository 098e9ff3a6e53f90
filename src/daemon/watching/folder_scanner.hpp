#pragma once

#include <atomic>

#include "daemon/watching/folder_events.hpp"
#include "daemon/watching/folder_reader.hpp"

namespace dagward::daemon {

/// Follows the files of one pattern. A scan looks only at the files that may have changed, and lists the whole folder
/// the more rarely the larger it is. Scans may block, and one thread at a time may make them.
class FolderScanner {
 public:
  struct Scan {
    FileNews news;
    std::string folder_problem;  ///< Why no file can be seen, or an empty text.
    std::string file_problem;    ///< Why some files can get no run, or an empty text.
    bool has_looked = true;      ///< If it is false, the lack of a problem proves nothing.
    FolderEvents::FolderId folder = FolderEvents::kNoFolder;
    SteadyTime next;  ///< When the next scan is due, if the kernel reports nothing before.
  };

  /// `poll` is the time between two checks for changes that the kernel does not report.
  FolderScanner(FolderReader reader, FileLedger ledger, FolderEvents::Subscriber events, Duration poll)
      : reader_(std::move(reader)), ledger_(std::move(ledger)), events_(std::move(events)), poll_(poll) {}

  /// `touched` has the names that the kernel has reported. An empty one stands for all.
  Scan scan(const std::set<std::string>& touched);

  /// A number that grows for as long as a scan does not hang. Any thread may ask.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }

 private:
  [[nodiscard]] bool is_listing_due(const FolderReader::Stamp& stamp, SteadyTime now) const;
  Result<void> list_all(Look& look);
  void examine(const std::string& path, FolderReader::Source source, Look& look);

  FolderReader reader_;
  FileLedger ledger_;
  FolderEvents::Subscriber events_;
  Duration poll_;
  std::atomic<std::uint64_t> progress_ = 0;
  FolderEvents::FolderId folder_ = FolderEvents::kNoFolder;
  std::map<std::string, std::string> unusable_;  ///< For each file that can get no run, why.

  // These are about the last listing of the whole folder.
  std::optional<SteadyTime> listed_at_;  ///< It is unset if that listing is of no use any more.
  FolderReader::Stamp listed_stamp_;
  std::int64_t listed_names_ = 0;
};

}  // namespace dagward::daemon
