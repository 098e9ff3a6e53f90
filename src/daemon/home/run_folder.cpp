#include "daemon/home/run_folder.hpp"

#include <algorithm>

namespace dagward::daemon {
namespace {

/// The times during which the latest attempts of the run's `when: always` and `when: failure` tasks ran.
std::vector<Interval> cleanup_times(const StoredRun& run) {
  std::vector<Interval> times;
  for (const AttemptRecord& attempt : run.attempts) {
    const TaskRecord& task = run.tasks.at(attempt.task);
    const When when = run.definition->tasks[task.spec()].when;
    if ((when == When::Always || when == When::Failure) && attempt.number > task.earlier_attempts)
      times.push_back({attempt.started_at, attempt.ended_at.value_or(Time::max())});
  }
  return times;
}

}  // namespace

engine::RunFolder look_at_run_folder(const os::Path& folder, const StoredRun& run) {
  namespace fs = std::filesystem;
  const std::vector<Interval> cleanups = cleanup_times(run);
  // A folder's time changes when a file in it is added or removed, and nothing tells which of those a clean-up did.
  const auto was_changed_by_cleanup = [&](const os::Path& path) {
    std::error_code unknown;
    const auto changed = fs::last_write_time(path, unknown);
    return !unknown && std::ranges::any_of(cleanups, [&](const Interval& cleanup) {
      const auto time = std::chrono::file_clock::to_sys(changed);
      return cleanup.start <= std::chrono::floor<Duration>(time) && std::chrono::floor<Duration>(time) <= cleanup.end;
    });
  };

  std::error_code error;
  fs::recursive_directory_iterator entry(folder, error);
  if (error == std::errc::no_such_file_or_directory) return engine::RunFolder::Gone;
  if (was_changed_by_cleanup(folder)) return engine::RunFolder::Empty;
  bool has_files = false;
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (std::error_code gone; !fs::is_directory(entry->symlink_status(gone))) {
      has_files = true;
      if (cleanups.empty()) break;
    } else if (was_changed_by_cleanup(entry->path())) {
      return engine::RunFolder::Empty;
    }
  }
  // A folder that the daemon may not read was made by a task of another user, and so may hold its files.
  return has_files || error ? engine::RunFolder::HasFiles : engine::RunFolder::Empty;
}

}  // namespace dagward::daemon
