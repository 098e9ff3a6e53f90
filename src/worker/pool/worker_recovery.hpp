#pragma once

// Following a worker that the daemon has no connection to, and clearing up once it has gone. Everything here may block,
// and is safe to repeat.

#include <optional>
#include <set>

#include "worker/pool/worker_process.hpp"

namespace dagward::worker {

/// Returns the stem of every worker that has a socket or a record in the folder.
std::set<os::Path> stems_in(const os::Path& folder);

/// Returns nothing if the worker never began an attempt, or its record has been deleted.
std::optional<Status> read_record(const os::Path& stem);

/// Follows a worker that has no connection until it is gone, and recovers its last status. Such a worker has died, is
/// exiting, has had its socket deleted, or belongs to the home that this one was copied from. Another home's worker,
/// task, container and files are never touched.
class WorkerRecovery {
 public:
  struct Progress {
    bool is_over = false;  ///< The worker and its task's processes are gone, or belong to another home.
    std::optional<Status> record;
  };

  /// `assumed` stands in for a record that has been deleted. No worker wrote it, so it has no `version`. Its task
  /// may be in any of `cgroups`, which must be those of dead workers.
  WorkerRecovery(os::Path stem, std::optional<WorkerProcess> worker, std::optional<Status> assumed,
                 std::vector<os::Path> cgroups)
      : stem_(std::move(stem)),
        worker_(std::move(worker)),
        assumed_(std::move(assumed)),
        cgroups_(std::move(cgroups)) {}

  /// Says which workers the daemon no longer waits for.
  struct NoLongerAwaited {
    bool for_own_worker = false;  ///< The worker has been killed, so it will do nothing more even if it lingers.
    bool for_other_home = false;  ///< The attempt has been told to stop, which cannot be done in another home.
  };

  /// Checks on the worker once, and kills what a dead worker has left running. Throws `std::system_error`.
  Progress advance(NoLongerAwaited no_longer_awaited);

 private:
  [[nodiscard]] Progress follow_other_home(std::optional<Status> copied, bool waits) const;

  os::Path stem_;
  std::optional<WorkerProcess> worker_;
  std::optional<Status> assumed_;
  std::vector<os::Path> cgroups_;
  os::Fd held_record_;  ///< It keeps a deleted record readable after the worker has exited.
};

/// Whether any task of this folder's home may still be running. It needs no pool.
bool has_living_tasks(const std::string& folder);

/// Returns the outcome of an attempt whose processes are all gone, with the last checkpoint that it wrote.
/// Without the `job`, the output file cannot be checked for secrets, so it is left unread.
Outcome lost_outcome(const Status& status, const std::optional<Job>& job);

}  // namespace dagward::worker
