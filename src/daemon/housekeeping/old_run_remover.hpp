#pragma once

#include <functional>
#include <set>

#include "daemon/home/disk.hpp"
#include "dagward/store/retention.hpp"

namespace dagward::daemon {

/// A measurement cannot be interrupted, so it must not hold up the daemon's exit for longer than this.
inline constexpr Duration kLongestMeasurement = 10s;

/// Removes old runs from the database and the disk, in one pass of the housekeeper. Every call blocks, and throws
/// `std::runtime_error`.
class OldRunRemover {
 public:
  /// Long work ends early once `goes_on` is false. `reported` has the paths whose removal has failed. Each is tried
  /// again on every pass, but logged only once.
  OldRunRemover(Home home, worker::TaskAccount& tasks, std::function<bool()> goes_on, std::set<os::Path>& reported)
      : home_(std::move(home)), tasks_(tasks), goes_on_(std::move(goes_on)), reported_(reported) {}

  /// Removes the runs and other history that ended before `cutoff`, and old files that belong to no run.
  void remove_old(store::Retention& retention, Time cutoff);

  /// Removes the logs of the runs that `Retention` calls spare, oldest first, until their disk has room. It removes
  /// none if all of them together would not be enough. It also removes none if `in_use` is larger than they are and its
  /// run has not ended, since that run may yet empty the folder, or fill the room that the logs would leave.
  void remove_logs(store::Retention& retention, Bytes min_free, const std::optional<TaskFolder>& in_use);

 private:
  void remove_unknown_folders(store::Retention& retention, Time cutoff);
  void expire_volume_folders(store::Retention& retention, Time cutoff);
  void remove_abandoned_scratch(store::Retention& retention, Time cutoff);
  /// Calls `visit` with the log folders of each spare run, until `visit` returns false.
  void for_each_spare_log(store::Retention& retention, const std::function<bool(const os::Path&)>& visit);
  bool remove(const os::Path& path);
  /// Returns the account that owns the path: the daemon's for the logs of pods, and otherwise the tasks'.
  worker::TaskAccount& owner_of(const os::Path& path);

  Home home_;
  worker::TaskAccount& tasks_;
  worker::TaskAccount daemon_{std::nullopt};
  std::function<bool()> goes_on_;
  std::set<os::Path>& reported_;
};

}  // namespace dagward::daemon
