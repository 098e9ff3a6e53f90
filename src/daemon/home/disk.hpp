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
  /// How much is missing, in bytes or in inodes. Every amount that is compared with it has the same unit.
  std::int64_t lacking = 0;

  [[nodiscard]] std::int64_t amount_of(os::TreeSize size) const { return is_of_inodes ? size.files : size.bytes; }
};

/// Returns what the disk of this folder lacks, or nothing if it has room.
std::optional<Shortage> shortage_at(const os::Path& folder, Bytes min_free);
/// Returns the first shortage among the disks that the home uses, or nothing if all have room.
std::optional<Shortage> disk_shortage(const Home& home, Bytes min_free);

/// A folder that tasks write to: a run's `DAGWARD_RUN_DIR` or an attempt's `TMPDIR`.
struct TaskFolder {
  os::Path path;
  RunId run = 0;
  std::int64_t amount = 0;
  std::string text;  ///< A phrase for an alert that names the folder, its run and its size.
};

/// Finds the largest task folder on the disk that is short, or nothing if all are too small to matter. It measures the
/// newest runs first, and stops at the deadline.
std::optional<TaskFolder> largest_task_folder(const Home& home, worker::TaskAccount& tasks, const Shortage& shortage,
                                              SteadyTime deadline);

/// Returns the id of the run that an entry of `logs`, `runs` or `tmp` is named after.
std::optional<RunId> run_of_entry(const std::string& name);

// The reserve is a few files that only take up space. When the disk is completely full, deleting them lets the daemon
// and the embedded database start, so that the daemon can report the full disk.
void allocate_disk_reserve(const Home& home);
/// Whether the reserve is missing although the disk has room for it.
bool lacks_reserve(const Home& home);
void release_reserve_if_full(const Home& home);

}  // namespace dagward::daemon
