#include "daemon/watching/file_ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace dagward::daemon {
namespace {

constexpr Duration kMemory = 24h;
/// Beyond so many absent files, they are remembered for a shorter time. That bounds their number even for a daemon that
/// never lives for a whole day.
constexpr std::size_t kManyAbsent = 100'000;
constexpr Duration kShortMemory = 1h;

}  // namespace

std::string FileVersion::text() const {
  return fmt::format("{}.{:09} {}", modified_seconds, modified_nanoseconds, size);
}

FileNews FileLedger::take_in(const Look& look) {
  FileNews news;
  std::vector<std::pair<FileVersion, std::string>> settled;
  for (const auto& [path, version] : look.files) {
    if (!version) {
      note_absence(path, look.ended, news);
    } else if (note_presence(path, *version, look, news)) {
      settled.emplace_back(*version, path);
    }
  }
  if (look.is_complete) {
    for (const std::string& path : paths_not_in(look)) note_absence(path, look.ended, news);
  }
  // A folder that is not mounted looks like one that was emptied. Only a file that arrives shows that it is in use.
  if (!settled.empty()) forget_old_absences(look.ended, news);
  std::ranges::sort(settled);
  for (auto& [version, path] : settled) news.settled.emplace_back(std::move(path), version.text());
  return news;
}

bool FileLedger::note_presence(const std::string& path, const FileVersion& version, const Look& look, FileNews& news) {
  if (const auto known = settled_.find(path); known != settled_.end()) {
    if (known->second == version.text()) return false;
    settled_.erase(known);
    news.withdrawn.push_back(path);
  }
  absent_since_.erase(path);
  const auto [entry, is_new] = unsettled_.try_emplace(path);
  if (is_new || entry->second.version != version) {
    entry->second = {version, look.ended + settle_};
    return false;
  }
  if (look.began < entry->second.due) return false;
  unsettled_.erase(entry);
  settled_.emplace(path, version.text());
  return true;
}

void FileLedger::note_absence(const std::string& path, SteadyTime now, FileNews& news) {
  const bool had_settled = settled_.erase(path) > 0;
  if (had_settled) news.withdrawn.push_back(path);
  if (had_settled || unsettled_.erase(path) > 0) absent_since_.emplace(path, now);
}

std::vector<std::string> FileLedger::paths_not_in(const Look& look) const {
  std::unordered_set<std::string_view> listed(look.files.size());
  for (const auto& [path, version] : look.files) listed.insert(path);
  std::vector<std::string> paths;
  const auto add_unlisted = [&](const auto& files) {
    for (const auto& [path, facts] : files) {
      if (!listed.contains(path)) paths.push_back(path);
    }
  };
  add_unlisted(settled_);
  add_unlisted(unsettled_);
  return paths;
}

void FileLedger::forget_old_absences(SteadyTime now, FileNews& news) {
  const Duration memory = absent_since_.size() > kManyAbsent ? kShortMemory : kMemory;
  std::erase_if(absent_since_, [&](const auto& absence) {
    const bool is_old = now - absence.second >= memory;
    if (is_old) news.forgotten.push_back(absence.first);
    return is_old;
  });
}

std::vector<std::string> FileLedger::due(SteadyTime now) const {
  std::vector<std::string> paths;
  for (const auto& [path, file] : unsettled_) {
    if (file.due <= now) paths.push_back(path);
  }
  return paths;
}

std::optional<SteadyTime> FileLedger::next_due() const {
  std::optional<SteadyTime> soonest;
  for (const auto& [path, file] : unsettled_) soonest = std::min(soonest.value_or(file.due), file.due);
  return soonest;
}

}  // namespace dagward::daemon
