#include "dagward/dagfile/watcher.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <thread>

#include "dagfile/folder/changes.hpp"
#include "dagfile/folder/stamp.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/signals.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::dagfile {
namespace {

constexpr Duration kQuietMoment = 200ms;
/// A scan is put off for at most this long, so that a steady stream of changes cannot keep finished ones from going
/// live.
constexpr Duration kLongestDelay = 800ms;
/// How long to wait for a writer that never closes its file, or after a `touch -m`, which looks the same.
constexpr Duration kLongestWrite = 1min;
/// The interval between scans while the kernel cannot report changes, as when the folder is missing and may yet be
/// mounted.
constexpr Duration kBlindInterval = 1s;

constexpr std::size_t kLongestError = 16 * kKiB;

/// The time that a writer gets to finish, where the kernel does not tell when it has.
constexpr Duration kUnannouncedWrite = 2s;

/// Each folder, symlink and file as it was when a scan read it.
using Snapshot = std::vector<std::pair<std::string, FileMetadata>>;

struct Loaded {
  DagFile file;
  std::optional<FileMetadata> stamp;  ///< It is unset once the file is known to have changed.
  Snapshot named_files;               ///< The other files that were read for it, such as that of its holidays.
};

struct Unsettled {
  SteadyTime touched;
  bool open = false;

  [[nodiscard]] SteadyTime settles() const { return touched + (open ? kLongestWrite : kQuietMoment); }
};

}  // namespace

class FolderWatcher::Thread {
 public:
  Thread(OnCatalog on_catalog, Duration compare_every)
      : on_catalog_(std::move(on_catalog)), compare_every_(compare_every), thread_([this] { work(); }) {}

  ~Thread() {
    stopping_ = true;
    wakeup_.raise();
    thread_.join();
  }

  std::uint64_t read(Settings settings) {
    const std::scoped_lock lock(mutex_);
    wanted_ = std::move(settings);
    wakeup_.raise();
    return ++requested_;
  }

  // The order of these tests matters, since the thread sets the flag before it takes the changes.
  [[nodiscard]] bool has_news() const {
    pollfd changes{feed_.fd(), POLLIN, 0};
    return ::poll(&changes, 1, 0) > 0 || has_taken_news_ || differs_from_snapshot();
  }

 private:
  /// The kernel tells nothing of a mount, or of what another machine writes to a network file system.
  [[nodiscard]] bool differs_from_snapshot() const {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Snapshot> snapshot = snapshot_;
    lock.unlock();
    return std::ranges::any_of(*snapshot, [](const auto& each) { return stamp_of(each.first) != each.second; });
  }

  void compare_when_due() {
    const SteadyTime now = os::now().steady;
    if (now < compare_at_) return;
    compare_at_ = now + compare_every_;
    if (refresh_zones() || differs_from_snapshot()) scan_no_later_than(now + kUnannouncedWrite);
  }

  /// Whether a file is valid can depend on its zone, so each is checked again when a zone has changed.
  bool refresh_zones() {
    const std::size_t changes = schedule::refresh_zones();
    if (std::exchange(zone_changes_, changes) == changes) return false;
    for (auto& [path, file] : loaded_) file.stamp.reset();
    return true;
  }

  void work() {
    while (!stopping_) {
      std::array<pollfd, 2> waits{{{wakeup_.fd(), POLLIN, 0}, {feed_.fd(), POLLIN, 0}}};
      ::poll(waits.data(), waits.size(), os::poll_timeout(std::min(scan_at_.value_or(compare_at_), compare_at_)));
      wakeup_.clear();
      has_taken_news_ = true;
      note_changes();
      const bool asked = take_request();
      if (asked || (scan_at_ && *scan_at_ <= os::now().steady)) scan(asked);
      compare_when_due();
      has_taken_news_ = scan_at_.has_value();
    }
  }

  bool take_request() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(answered_, requested_) == requested_) return false;
    if (std::exchange(settings_, wanted_) != wanted_) loaded_.clear();
    return true;
  }

  void note_changes() {
    const SteadyTime now = os::now().steady;
    for (const auto& [path, kind] : feed_.take()) {
      if (!first_change_) first_change_ = now;
      scan_at_ = std::min(now + kQuietMoment, *first_change_ + kLongestDelay);
      if (path.empty()) continue;
      Unsettled& file = unsettled_[path];
      file.touched = now;
      if (kind != ChangeFeed::Change::Kind::Touched) file.open = kind == ChangeFeed::Change::Kind::Writing;
      if (const auto known = loaded_.find(path); known != loaded_.end()) known->second.stamp.reset();
    }
  }

  Listing list(Snapshot& snapshot) {
    const auto on_folder = [&](const os::Path& path) {
      feed_.watch_folder(path);
      snapshot.emplace_back(path, stamp_of(path));
    };
    const auto on_symlink = [&](const os::Path& path) {
      feed_.watch_route(path, has_yaml_ending(path.native()));
      // Only a dangling link is recorded here. A link to something other than a DAG file, such as a log, may change all
      // day.
      if (std::error_code gone; !std::filesystem::exists(path, gone)) snapshot.emplace_back(path, FileMetadata());
    };
    feed_.watch_route(settings_.folder, false);
    return list_dag_files(settings_.folder, settings_.left_out, {.folder = on_folder, .symlink = on_symlink});
  }

  /// Watches a file that a DAG file names, and returns its stamp as of the first call in this scan.
  FileMetadata watch_named_file(const std::string& path) {
    const auto [entry, is_new] = named_files_.try_emplace(path);
    if (is_new) {
      feed_.watch_route(path, true);
      entry->second = stamp_of(path);
      if (entry->second.has_other_names) feed_.watch_file(path);
    }
    return entry->second;
  }

  Loaded load(const std::string& path, const FileMetadata& stamp) {
    const auto is_unchanged = [&](const auto& named) { return watch_named_file(named.first) == named.second; };
    const auto known = loaded_.find(path);
    if (known != loaded_.end() && known->second.stamp == stamp &&
        std::ranges::all_of(known->second.named_files, is_unchanged)) {
      return known->second;
    }
    Snapshot named_files;
    const Checked checked = check_file(path, settings_.timezone, [&](const std::string& named) {
      named_files.emplace_back(named, watch_named_file(named));
    });
    return {{storable(path), checked.id, checked.dag, storable(render(checked.diagnostics), kLongestError)},
            stamp,
            std::move(named_files)};
  }

  [[nodiscard]] bool names_unsettled_file(const Loaded& file) const {
    return std::ranges::any_of(file.named_files, [&](const auto& named) { return unsettled_.contains(named.first); });
  }

  /// A list of holidays that is half written may well be valid, so its users stay as they were until it has settled.
  void hold_users_of_unsettled_files(std::map<std::string, Loaded>& found) const {
    for (auto& [path, file] : found) {
      if (!names_unsettled_file(file)) continue;
      if (const auto known = loaded_.find(path); known != loaded_.end()) file.file = known->second.file;
      file.stamp.reset();
    }
  }

  /// Whoever asks for a scan has finished writing, so a closed file need not be quiet first.
  void scan(bool asked) {
    const SteadyTime now = os::now().steady;
    scan_at_.reset();
    first_change_.reset();
    refresh_zones();
    for (auto& [path, file] : loaded_) {
      if (names_unsettled_file(file)) file.stamp.reset();
    }
    std::erase_if(unsettled_,
                  [&](const auto& file) { return file.second.settles() <= now || (asked && !file.second.open); });

    Snapshot snapshot;
    feed_.begin_scan();
    Listing listing = list(snapshot);
    std::map<std::string, Loaded> found;
    for (const std::string& path : listing.files) {
      if (stopping_) return;
      const FileMetadata stamp = snapshot.emplace_back(path, stamp_of(path)).second;
      if (stamp.has_other_names) feed_.watch_file(path);
      if (!unsettled_.contains(path)) found.emplace_hint(found.end(), path, load(path, stamp));
    }
    feed_.end_scan();
    std::ranges::copy(std::exchange(named_files_, {}), std::back_inserter(snapshot));
    // What changed during the scan may have been read half written.
    note_changes();
    hold_users_of_unsettled_files(found);
    for (const auto& [path, file] : unsettled_) {
      found.erase(path);
      found.insert(loaded_.extract(path));
      scan_no_later_than(file.settles());
    }
    loaded_ = std::move(found);
    if (feed_.has_blind_spots() || listing.unreadable.contains(settings_.folder))
      scan_no_later_than(now + kBlindInterval);

    Catalog catalog{.folder = storable(settings_.folder.native()),
                    .unreadable = std::move(listing.unreadable),
                    .has_disabled_files = listing.has_disabled_files};
    for (const auto& [path, each] : loaded_) catalog.files.push_back(each.file);
    on_catalog_(std::move(catalog), answered_);

    compare_at_ = now + compare_every_;
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::make_shared<const Snapshot>(std::move(snapshot));
  }

  void scan_no_later_than(SteadyTime time) { scan_at_ = std::min(scan_at_.value_or(time), time); }

  OnCatalog on_catalog_;
  Duration compare_every_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> has_taken_news_ = false;
  os::Wakeup wakeup_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<const Snapshot>();
  Settings wanted_;
  std::uint64_t requested_ = 0;

  // The rest belongs to the thread.
  Settings settings_;
  std::uint64_t answered_ = 0;
  std::size_t zone_changes_ = 0;
  ChangeFeed feed_;
  std::map<std::string, Loaded> loaded_;
  std::map<std::string, Unsettled> unsettled_;
  std::map<std::string, FileMetadata> named_files_;  ///< It is filled only during a scan.
  std::optional<SteadyTime> first_change_;
  std::optional<SteadyTime> scan_at_;
  SteadyTime compare_at_;
  std::thread thread_;
};

FolderWatcher::FolderWatcher(OnCatalog on_catalog, Duration compare_every)
    : thread_(std::make_unique<Thread>(std::move(on_catalog), compare_every)) {}
FolderWatcher::~FolderWatcher() = default;

std::uint64_t FolderWatcher::read(Settings settings) { return thread_->read(std::move(settings)); }
bool FolderWatcher::has_news() const { return thread_->has_news(); }

}  // namespace dagward::dagfile
