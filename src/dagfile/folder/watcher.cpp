#include "dagward/dagfile/watcher.hpp"

#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <thread>

#include "dagfile/folder/scan.hpp"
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

/// The time that a writer gets to finish, where the kernel does not tell when it has.
constexpr Duration kUnannouncedWrite = 2s;

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): it is a member of a class that a header declares.
struct Unsettled {
  SteadyTime touched;
  bool open = false;
  int watch = -1;

  [[nodiscard]] SteadyTime settles() const { return touched + (open ? kLongestWrite : kQuietMoment); }
};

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
    for (auto& [path, file] : loaded_) file.digest.reset();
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
      if (asked || (scan_at_ && *scan_at_ <= os::now().steady)) read_folder(asked);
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
    for (const auto& [path, kind, watch] : feed_.take()) {
      if (!first_change_) first_change_ = now;
      scan_at_ = std::min(now + kQuietMoment, *first_change_ + kLongestDelay);
      if (path.empty()) continue;
      Unsettled& file = unsettled_[path];
      file.touched = now;
      file.watch = watch;
      if (kind != ChangeFeed::Change::Kind::Touched) file.open = kind == ChangeFeed::Change::Kind::Writing;
      if (const auto known = loaded_.find(path); known != loaded_.end()) known->second.stamp.reset();
    }
  }

  /// Puts back the earlier version of each file that is being written, or whose base or holidays are, since half of a
  /// file may well be valid. Returns false if there can be no catalog until they have settled: an earlier version must
  /// not run among the files of a later deploy, and half of an ignore file would let in what is no DAG.
  bool hold_back_unsettled(LoadedFiles& found, Scan& scan) const {
    std::vector<std::string> held;
    for (const auto& [path, file] : unsettled_) {
      if (os::Path(path).filename() == kIgnoreFileName) return false;
      held.push_back(path);
    }
    const auto is_unsettled = [&](const auto& named) { return unsettled_.contains(named.first); };
    for (const auto& [path, file] : found) {
      if (std::ranges::any_of(file.named_files, is_unsettled)) held.push_back(path);
    }
    for (const std::string& path : held) {
      found.erase(path);
      const auto known = loaded_.find(path);
      if (known == loaded_.end()) continue;
      const auto& [folder, tree] = scan.tree_of(path);
      if (const auto earlier = trees_.find(folder); earlier != trees_.end() && earlier->second != tree) return false;
      found.insert(*known);
    }
    return true;
  }

  Catalog catalog_of(const LoadedFiles& files, Scan& scan) const {
    Catalog catalog{.folder = storable(settings_.folder.native()),
                    .unreadable = scan.listing().unreadable,
                    .has_disabled_files = scan.listing().has_disabled_files};
    catalog.files.reserve(files.size());
    for (const auto& [path, each] : files) {
      DagFile& file = catalog.files.emplace_back(each.file);
      if (const auto& [folder, tree] = scan.tree_of(path); tree) {
        catalog.trees.try_emplace(storable(folder), *tree);
      } else if (std::exchange(file.dag, nullptr)) {
        file.error = tree.error();
      }
    }
    return catalog;
  }

  /// Whoever asks for a scan has finished writing, so a closed file need not be quiet first.
  void read_folder(bool asked) {
    const SteadyTime now = os::now().steady;
    scan_at_.reset();
    first_change_.reset();
    refresh_zones();
    std::erase_if(unsettled_,
                  [&](const auto& file) { return file.second.settles() <= now || (asked && !file.second.open); });

    feed_.begin_scan();
    Scan scan(settings_.folder, settings_.left_out, settings_.timezone, feed_);
    std::optional<LoadedFiles> found = scan.load(loaded_, stopping_);
    if (!found) return;
    feed_.end_scan();
    // What happens to the files of an earlier deploy, such as their removal, says nothing of those with their paths
    // now.
    std::erase_if(unsettled_, [&](const auto& file) { return !feed_.is_current(file.second.watch); });
    // What changed during the scan may have been read half written.
    note_changes();
    for (const auto& [path, file] : unsettled_) scan_no_later_than(file.settles());
    if (feed_.has_blind_spots() || scan.listing().unreadable.contains(settings_.folder))
      scan_no_later_than(now + kBlindInterval);
    if (!hold_back_unsettled(*found, scan)) return;
    Catalog catalog = catalog_of(*found, scan);
    if (!scan.is_of_one_deploy()) return scan_no_later_than(now + kQuietMoment);

    loaded_ = std::move(*found);
    trees_ = catalog.trees;
    // Parsing takes several times the memory of its result, and no other thread could use what this one has freed.
    ::malloc_trim(0);
    on_catalog_(std::move(catalog), answered_);

    compare_at_ = now + compare_every_;
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::make_shared<const Snapshot>(scan.take_snapshot());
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
  LoadedFiles loaded_;  ///< This and the next are as the last catalog has them.
  std::map<std::string, Tree> trees_;
  std::map<std::string, Unsettled> unsettled_;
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
