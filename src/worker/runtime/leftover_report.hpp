#pragma once

// What was still running when a task's main process exited. A process that is in the task's session, or descends from
// one that is, is a leftover, and counts as part of the task's work. Any other process has made itself a daemon.

#include <map>
#include <string>
#include <string_view>

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// No process is killed or blamed this soon after the main process has exited. That gives a `tee` time to finish, and
/// a `<(grep ...)` time to exit with a code that the script never asked for.
inline constexpr Duration kLeastTimeForLeftovers = 100ms;

/// How long leftovers may go on after the main process has exited.
Duration time_for_leftovers(const Job& job);

/// Counts processes by the name of their program, in bounded memory.
class ProcessCountsByName {
 public:
  void add(std::string_view name);
  [[nodiscard]] bool is_empty() const { return counts_.empty(); }
  /// Returns a list such as `gzip, sleep (3 processes)`.
  [[nodiscard]] std::string in_words(std::size_t most_names) const;

 private:
  std::map<std::string, std::int64_t> counts_;
};

struct LeftoverReport {
  ProcessCountsByName killed;
  ProcessCountsByName killed_daemons;
  std::string failure;  ///< Describes the first leftover that failed by itself.
};

/// Returns the lines that tell the attempt's log what was killed or has failed.
std::string log_lines(const LeftoverReport& report);

/// Whether the engine would take this exit code to mean that the work is done, or need not be done.
bool claims_success(const Job& job, int exit_code);

/// Says why an exit code that claims success must not be believed. The result is empty if the leftovers give no such
/// reason, or if the exit code is a failure anyway.
std::string leftover_cause(const LeftoverReport& report, const Job& job, int exit_code);

}  // namespace dagward::worker
