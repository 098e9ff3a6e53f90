#include "worker/process/leftover_terminator.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

constexpr std::size_t kMostCounted = 100'000;

/// A script's last act may be to kill a helper, and a large process takes up to this long to die.
constexpr Duration kTimeToDie = 1s;

/// Returns the signal that ended a process, or that a shell reports to have ended its command, or else 0.
int fatal_signal_of(int status) {
  return WIFSIGNALED(status) ? WTERMSIG(status) : std::max(WEXITSTATUS(status) - 128, 0);
}

}  // namespace

void LeftoverTerminator::count_once(ProcessCountsByName& counts, const std::vector<os::Process>& processes) {
  if (counted_.size() > kMostCounted) counted_.clear();
  for (const os::Process& process : processes) {
    if (counted_.emplace(process.pid, process.start_time).second) counts.add(process.name);
  }
}

bool LeftoverTerminator::terminate() {
  const Descendants descendants(session_);
  count_once(report_.killed, descendants.of_session());
  for (const int signal : {SIGTERM, SIGCONT}) descendants.signal_session(signal);
  return !descendants.of_session().empty();
}

void LeftoverTerminator::kill_daemons() {
  const Descendants descendants(session_);
  count_once(report_.killed_daemons, descendants.others());
  descendants.signal_others(SIGKILL);
}

void LeftoverTerminator::note_all_killed(const Descendants& descendants) {
  has_killed_all_ = true;
  count_once(report_.killed, descendants.of_session());
  count_once(report_.killed_daemons, descendants.others());
}

void LeftoverTerminator::note_exit(pid_t child, int status) {
  const Duration age = os::now().steady - exited_at_;
  if (status == 0 || age < kLeastTimeForLeftovers) return;
  const auto process = os::find_process(child);
  if (!process || process->session != session_) return;
  const int signal = fatal_signal_of(status);
  if (has_killed_all_) {
    // The child may have started after the others were listed, and have been killed with its process group.
    if (signal == SIGKILL) count_once(report_.killed, {*process});
    return;
  }
  // These are the ways in which a script stops its helpers, as with `trap 'kill $server' EXIT`, or by closing their
  // pipe.
  const bool was_told_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE ||
                                (signal == SIGKILL && age < kTimeToDie);
  if (was_told_to_stop || !report_.failure.empty()) return;
  report_.failure = fmt::format("{} was left running by the main process, and then {}", one_line(process->name),
                                WIFSIGNALED(status) ? "was killed by " + os::signal_name(signal)
                                                    : fmt::format("exited with {}", WEXITSTATUS(status)));
}

}  // namespace dagward::worker
