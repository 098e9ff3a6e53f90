#pragma once

#include <functional>
#include <optional>
#include <string>

#include "dagward/daemon/home.hpp"
#include "dagward/os/file_tree.hpp"

namespace dagward::daemon {

/// A disk that has too little space or too few inodes.
struct Shortage {
  os::Path folder;  ///< A folder of the home on that disk.
  std::string text;
  bool is_of_inodes = false;
  std::int64_t lacking = 0;  ///< In bytes or in inodes, as is every amount that is compared with it.

  [[nodiscard]] std::int64_t amount_of(os::TreeSize size) const { return is_of_inodes ? size.files : size.bytes; }
};

/// Nothing if the disk of this folder has room.
std::optional<Shortage> shortage_at(const os::Path& folder, Bytes min_free);
/// The first among the disks that the home uses.
std::optional<Shortage> disk_shortage(const Home& home, Bytes min_free);

/// A folder that tasks write to: a run's `DAGWARD_RUN_DIR` or an attempt's `TMPDIR`.
struct TaskFolder {
  os::Path path;
  RunId run = 0;
  std::int64_t amount = 0;
  std::string text;  ///< It names the folder, its run and its size.
};

/// The largest on the disk that is short, unless all are too small to matter. It measures for as long as `goes_on`
/// allows, and the newest runs first.
std::optional<TaskFolder> largest_task_folder(const Home& home, const Shortage& shortage,
                                              const std::function<bool()>& goes_on);

/// The run that an entry of `logs`, `runs` or `tmp` is named after.
std::optional<RunId> run_of_entry(const std::string& name);

// The reserve is a few files that hold nothing. On a disk that something has filled to the brim, giving them up lets
// the daemon and the embedded database start, so that they can say so.
void keep_reserve(const Home& home);
/// It is missing, and there is room for it.
bool lacks_reserve(const Home& home);
void release_reserve_if_full(const Home& home);

}  // namespace dagward::daemon
