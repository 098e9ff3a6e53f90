#pragma once

#include <set>

#include "worker/process/tree.hpp"
#include "worker/runtime/leftover_report.hpp"

namespace dagward::worker {

/// Signals the descendants of this process after the task's main process has exited, and keeps a report of those that
/// were killed or have failed.
class LeftoverTerminator {
 public:
  LeftoverTerminator(pid_t session, SteadyTime exited_at) : session_(session), exited_at_(exited_at) {}

  [[nodiscard]] const LeftoverReport& report() const { return report_; }

  /// Sends SIGTERM to the leftovers, and returns whether there were any.
  bool terminate();
  void kill_daemons();
  /// Reports all of these as killed. The caller sends them the signal.
  void note_all_killed(const Descendants& descendants);

  /// Reports a child that has ended with this wait status, if that is a failure. The child must not have been reaped
  /// yet, since its name is read from `/proc`.
  void note_exit(pid_t child, int status);

 private:
  void count_once(ProcessCountsByName& counts, const std::vector<os::Process>& processes);

  pid_t session_;
  SteadyTime exited_at_;
  bool has_killed_all_ = false;
  /// The pids and start times that are in the report. A process may be signalled many times, and is counted once.
  std::set<std::pair<pid_t, std::int64_t>> counted_;
  LeftoverReport report_;
};

}  // namespace dagward::worker
