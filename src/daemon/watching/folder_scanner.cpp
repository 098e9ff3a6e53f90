#include "daemon/watching/folder_scanner.hpp"

#include <fmt/core.h>

#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// For each of its names, a folder is left alone for this long after a listing. That keeps the cost of listings the
/// same for every size. The first is for a folder in which names have come or gone, and the second for a file that is
/// rewritten in place, which shows nowhere but in that file.
constexpr Duration kRestIfChanged = 200us;
constexpr Duration kRestIfUnchanged = 10ms;

/// A folder that is missing costs next to nothing to check.
constexpr Duration kLongestRetryDelay = 1s;

}  // namespace

FolderScanner::Scan FolderScanner::scan(const std::set<std::string>& touched) {
  ++progress_;
  const FolderEvents::FolderId folder = events_.subscribe(reader_.folder());
  Look look{.began = os::now().steady};
  const bool is_other_folder = std::exchange(folder_, folder) != folder;
  if (is_other_folder || touched.contains("")) listed_at_.reset();
  // The listing has to wait until the caller knows whose events these are, or a file could slip between the two.
  if (is_other_folder) return {.has_looked = false, .folder = folder, .next = look.began};

  Scan scan{.folder_problem = reader_.access_problem().value_or(""), .folder = folder};
  const FolderReader::Stamp stamp = reader_.stamp();
  if (scan.folder_problem.empty() && is_listing_due(stamp, look.began)) {
    if (const auto listed = list_all(look); !listed) scan.folder_problem = listed.error();
    listed_at_ = os::now().steady;
    listed_stamp_ = stamp;
  }
  if (scan.folder_problem.empty()) {
    std::set<std::string> paths;
    for (const std::string& name : touched) {
      if (!look.is_complete) paths.insert(reader_.path_of(name));
    }
    for (std::string& path : ledger_.due(look.began)) paths.insert(std::move(path));
    // No file may settle on the word of the kernel's cache.
    std::erase_if(look.files, [&](const auto& file) { return paths.contains(file.first); });
    for (const std::string& path : paths) examine(path, FolderReader::Source::Server, look);
  } else {
    // The files that wait must not get runs that could not read them.
    look = {.is_complete = true, .began = look.began};
    listed_at_.reset();
  }
  look.ended = os::now().steady;
  scan.news = ledger_.take_in(look);

  if (!unusable_.empty()) scan.file_problem = unusable_.begin()->second;
  if (unusable_.size() > 1) scan.file_problem += fmt::format(" (and {} more)", unusable_.size() - 1);
  scan.next = look.ended + (listed_at_ ? poll_ : std::min(poll_, kLongestRetryDelay));
  scan.next = std::min(scan.next, ledger_.next_due().value_or(scan.next));
  return scan;
}

bool FolderScanner::is_listing_due(const FolderReader::Stamp& stamp, SteadyTime now) const {
  if (!listed_at_ || stamp.identity != listed_stamp_.identity) return true;
  const Duration rest = stamp.changed == listed_stamp_.changed ? kRestIfUnchanged : kRestIfChanged;
  return now - *listed_at_ >= std::max(poll_, rest * listed_names_);
}

Result<void> FolderScanner::list_all(Look& look) {
  look.is_complete = true;
  unusable_.clear();
  listed_names_ = 0;
  return reader_.list([&](const std::string& name) {
    ++progress_;
    ++listed_names_;
    if (reader_.matches(name)) examine(reader_.path_of(name), FolderReader::Source::Cache, look);
  });
}

void FolderScanner::examine(const std::string& path, FolderReader::Source source, Look& look) {
  ++progress_;
  const auto version = FolderReader::examine(path, source);
  if (version) {
    unusable_.erase(path);
  } else {
    unusable_[path] = version.error();
  }
  look.files.emplace_back(path, version.value_or(std::nullopt));
}

}  // namespace dagward::daemon
