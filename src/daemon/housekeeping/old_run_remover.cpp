#include "daemon/housekeeping/old_run_remover.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/host/log.hpp"
#include "dagward/kubernetes/volume_notes.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDiscarded = ".discarded";

/// Renames a folder for later removal. A rename is quick whatever the folder holds, so it can be done while the run's
/// row is locked.
void put_away(worker::TaskAccount& tasks, const os::Path& folder, std::vector<os::Path>& discarded) {
  const os::Path renamed = folder.native() + std::string(kDiscarded);
  discarded.push_back(tasks.rename(folder, renamed) ? renamed : folder);
}

/// Whether the name is like `12-00c0ffee00c0ffee`. Other entries, such as an operator's `2026-archive`, are not the
/// daemon's to remove.
bool is_run_folder(std::string_view name) {
  if (name.ends_with(kDiscarded)) name.remove_suffix(kDiscarded.size());
  const auto parts = split(name, '-');
  return parts.size() == 2 && parse_integer(parts[0]) && parts[1].size() == 16 &&
         parts[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Whether the name is like `12-0-1` or `12-0-1.output`.
bool is_scratch(std::string_view name) {
  const auto parts = split(split(name, '.').front(), '-');
  return parts.size() == 3 && std::ranges::all_of(parts, [](auto part) { return parse_integer(part).has_value(); });
}

/// The names of the daemon's own entries that are discarded, or have not changed since `cutoff`.
std::vector<std::string> old_entries(worker::TaskAccount& tasks, const os::Path& parent,
                                     bool (*is_own)(std::string_view), Time cutoff) {
  std::vector<std::string> names = tasks.list_unchanged_since(parent, cutoff);
  std::erase_if(names, [](std::string_view name) { return name.ends_with(kDiscarded); });
  std::ranges::copy_if(tasks.list(parent), std::back_inserter(names),
                       [](std::string_view name) { return name.ends_with(kDiscarded); });
  std::erase_if(names, std::not_fn(is_own));
  return names;
}

}  // namespace

worker::TaskAccount& OldRunRemover::owner_of(const os::Path& path) {
  return path == home_.pod_logs() || path.parent_path() == home_.pod_logs() ? daemon_ : tasks_;
}

bool OldRunRemover::remove(const os::Path& path) {
  const std::string left = owner_of(path).remove(path);
  if (left.empty()) reported_.erase(path);
  if (!left.empty() && reported_.insert(path).second) log::warning(left);
  return left.empty();
}

void OldRunRemover::remove_old(store::Retention& retention, Time cutoff) {
  for (bool more = true; more && goes_on_();) {
    std::vector<os::Path> discarded;
    more = retention.remove_some_runs(cutoff, [&](const std::string& folder) {
      if (!run_of_entry(folder)) return;
      put_away(tasks_, home_.logs() / folder, discarded);
      if (fs::exists(home_.pod_logs() / folder)) put_away(daemon_, home_.pod_logs() / folder, discarded);
      put_away(tasks_, home_.runs() / folder, discarded);
    });
    for (const os::Path& path : discarded) remove(path);
  }
  retention.remove_leftovers(cutoff);
  remove_unknown_folders(retention, cutoff);
  expire_volume_folders(retention, cutoff);
  remove_abandoned_scratch(retention, cutoff);
}

/// Removes the folders of runs that a restore took away, and folders that were put away just before a crash.
void OldRunRemover::remove_unknown_folders(store::Retention& retention, Time cutoff) {
  for (const os::Path& parent : {home_.logs(), home_.pod_logs(), home_.runs()}) {
    const std::vector<std::string> old = old_entries(owner_of(parent), parent, is_run_folder, cutoff);
    if (old.empty()) continue;
    for (const std::string& name : retention.unknown_folders(old)) remove(parent / name);
  }
}

/// The next pod that mounts the `run_volume` removes them.
void OldRunRemover::expire_volume_folders(store::Retention& retention, Time cutoff) {
  const kubernetes::VolumeNotes notes(home_.volume_notes());
  const std::vector<kubernetes::VolumeNotes::Note> old = notes.older_than(cutoff);
  if (old.empty()) return;
  std::vector<std::string> folders;
  folders.reserve(old.size());
  for (const auto& note : old) folders.push_back(note.run_folder);
  folders = retention.unknown_folders(folders);
  std::ranges::sort(folders);
  for (const auto& note : old) {
    if (std::ranges::binary_search(folders, note.run_folder)) notes.expire(note);
  }
}

/// A `TMPDIR` outlives its attempt if it held a mount at the time, or came with a copy of the home.
void OldRunRemover::remove_abandoned_scratch(store::Retention& retention, Time cutoff) {
  // If the folder leads out of the home, a name of three numbers there may well be somebody's date.
  if (os::is_link_or_mount(home_.scratch())) return;
  for (const os::Path& parent : {home_.scratch(), home_.container_scratch()}) {
    const std::vector<std::string> old = old_entries(tasks_, parent, is_scratch, cutoff);
    if (old.empty()) continue;
    // The run of an old folder is committed by now, so the database is asked after the listing.
    const std::set<RunId> unfinished = retention.unfinished_runs();
    for (const std::string& name : old) {
      if (!unfinished.contains(run_of_entry(name).value_or(0))) remove(parent / name);
    }
  }
}

void OldRunRemover::for_each_spare_log(store::Retention& retention, const std::function<bool(const os::Path&)>& visit) {
  for (auto runs = retention.removable_runs(0); !runs.empty(); runs = retention.removable_runs(runs.back().id)) {
    for (const RunRecord& run : runs) {
      for (const os::Path& folder : {home_.logs() / run.folder, home_.pod_logs() / run.folder}) {
        if (!goes_on_() || (run_of_entry(run.folder) && fs::exists(folder) && !visit(folder))) return;
      }
    }
  }
}

void OldRunRemover::remove_logs(store::Retention& retention, Bytes min_free, const std::optional<TaskFolder>& in_use) {
  const auto shortage = shortage_at(home_.logs(), min_free);
  if (!shortage) return;
  const bool waits_for_run = in_use && retention.unfinished_runs().contains(in_use->run);
  std::int64_t wanted = std::max(shortage->lacking, waits_for_run ? in_use->amount : 0);
  for_each_spare_log(retention, [&](const os::Path& folder) {
    wanted -= shortage->amount_of(owner_of(folder).measure(folder, os::now().steady + kLongestMeasurement));
    return wanted > 0;
  });
  if (wanted > 0) return;

  std::set<os::Path> removed;
  for_each_spare_log(retention, [&](const os::Path& folder) {
    if (!shortage_at(home_.logs(), min_free)) return false;
    if (remove(folder)) removed.insert(folder.filename());
    return true;
  });
  if (!removed.empty())
    log::warning(fmt::format("the logs of {} are removed, to make room", count_of(std::ssize(removed), "old run")));
}

}  // namespace dagward::daemon
