#pragma once

// Each worker has a socket and a record in the home's `workers` folder. Their common path, without the ending, is the
// worker's stem. A worker listens on its socket for as long as it lives.

#include <csignal>

#include "dagward/os/file.hpp"

namespace dagward::worker {

inline constexpr int kListenerFd = 3;
inline constexpr std::string_view kWorkerName = "dagward-worker";
inline constexpr mode_t kWorkerFolderMode = 0700;
/// It has a worker make its record again, if that was deleted. A process that does not expect this signal ignores it.
inline constexpr int kRestoreRecordSignal = SIGURG;

inline os::Path home_of(const os::Path& stem) { return stem.parent_path().parent_path(); }
inline os::Path socket_path(const os::Path& stem) { return stem.native() + ".sock"; }
inline os::Path record_path(const os::Path& stem) { return stem.native() + ".record"; }

/// The daemon's list of attempts whose records were deleted. Its name ends as a record's does, so that a pattern that
/// deletes the records deletes this file too.
inline os::Path unrecorded_path(const os::Path& folder) { return folder / "daemon.record"; }

inline void remove_worker_files(const os::Path& stem) {
  std::error_code already_gone;
  std::filesystem::remove(record_path(stem), already_gone);
  std::filesystem::remove(socket_path(stem), already_gone);
}

}  // namespace dagward::worker
