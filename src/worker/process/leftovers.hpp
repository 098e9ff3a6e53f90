#pragma once

// What is still running when a task's main process has exited. A process that is in the task's session, or descends
// from one that is, is a leftover: it is taken for part of the work. Any other has made itself a daemon.

#include <map>
#include <set>
#include <string>

#include "dagward/worker/job.hpp"
#include "worker/process/tree.hpp"

namespace dagward::worker {

/// Nothing is killed or judged this soon after the main process. That is the time for a `tee` to finish, and for a
/// `<(grep ...)` to exit with a code that nobody asked for.
inline constexpr Duration kLinger = 100ms;

/// How long leftovers may go on after the main process.
Duration time_for_leftovers(const Job& job);

/// Counts processes by the name of their program, in bounded memory.
class ProgramCounts {
 public:
  void add(std::string_view name);
  [[nodiscard]] bool is_empty() const { return counts_.empty(); }
  /// `gzip, sleep (3 processes)`.
  [[nodiscard]] std::string in_words(std::size_t most_names) const;

 private:
  std::map<std::string, std::int64_t> counts_;
};

struct LeftoverReport {
  ProgramCounts killed;
  ProgramCounts killed_daemons;
  std::string failure;  ///< Of the first leftover that failed by itself.
};

/// The lines for the attempt's log, if anything was killed or has failed.
std::string log_lines(const LeftoverReport& report);

/// Whether the engine would take this exit code for work that is done, or that need not be done.
bool claims_success(const Job& job, int exit_code);

/// Why the exit code cannot be taken at its word; empty if it can, or if it tells of a failure anyway.
std::string leftover_cause(const LeftoverReport& report, const Job& job, int exit_code);

/// Signals and judges the descendants of this process, once the main process of their session has exited.
class LeftoverWatch {
 public:
  LeftoverWatch(pid_t session, SteadyTime exited_at) : session_(session), exited_at_(exited_at) {}

  [[nodiscard]] SteadyTime exited_at() const { return exited_at_; }
  [[nodiscard]] const LeftoverReport& report() const { return report_; }

  /// Sends SIGTERM to the leftovers, and tells whether there were any.
  bool terminate();
  void kill_daemons();
  /// The time is up, and the caller kills these.
  void note_all_killed(const Descendants& descendants);

  /// For a child that has ended with this wait status. It must not be reaped yet, or its name is gone.
  void judge(pid_t child, int status);

 private:
  void note(ProgramCounts& counts, const std::vector<os::Process>& processes);

  pid_t session_;
  SteadyTime exited_at_;
  bool has_killed_all_ = false;
  std::set<std::pair<pid_t, std::int64_t>> noted_;  ///< With their start times. One may be signalled many times.
  LeftoverReport report_;
};

}  // namespace dagward::worker
