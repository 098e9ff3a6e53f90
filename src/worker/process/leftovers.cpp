#include "worker/process/leftovers.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

constexpr std::size_t kMostPrograms = 1000;
constexpr std::size_t kMostProgramsInCause = 5;
constexpr std::size_t kMostNoted = 100'000;

/// The time that a large process takes to die, after a script's last act was to kill it.
constexpr Duration kTimeToDie = 1s;

/// The signal that ended it, or that a shell says has ended its command; else 0.
int signal_behind(int status) {
  return WIFSIGNALED(status) ? WTERMSIG(status) : std::max(WEXITSTATUS(status) - 128, 0);
}

}  // namespace

Duration time_for_leftovers(const Job& job) {
  return job.kills_leftovers ? kLinger : std::max(job.kill_grace, kLinger);
}

void ProgramCounts::add(std::string_view name) {
  const std::string shown = one_line(name, 64);
  ++counts_[counts_.size() < kMostPrograms || counts_.contains(shown) ? shown : "other programs"];
}

std::string ProgramCounts::in_words(std::size_t most_names) const {
  std::vector<std::string> items;
  items.reserve(counts_.size());
  for (const auto& [name, count] : counts_)
    items.push_back(count == 1 ? name : fmt::format("{} ({} processes)", name, count));
  return some_of(items, most_names);
}

std::string log_lines(const LeftoverReport& report) {
  std::string lines;
  if (!report.failure.empty()) lines += fmt::format("[dagward: {}]\n", report.failure);
  if (!report.killed.is_empty()) {
    lines += fmt::format("[dagward: killed what was left running after the main process had exited: {}]\n",
                         report.killed.in_words(kMostPrograms + 1));
  }
  if (!report.killed_daemons.is_empty()) {
    lines += fmt::format("[dagward: killed what had made itself a daemon: {}]\n",
                         report.killed_daemons.in_words(kMostPrograms + 1));
  }
  return lines;
}

bool claims_success(const Job& job, int exit_code) {
  return exit_code == 0 || std::ranges::count(job.skip_exit_codes, exit_code) > 0;
}

std::string leftover_cause(const LeftoverReport& report, const Job& job, int exit_code) {
  if (job.kills_leftovers || !claims_success(job, exit_code)) return "";
  if (!report.failure.empty() || report.killed.is_empty()) return report.failure;
  return fmt::format(
      "{} had not finished {} after the main process exited, and was killed; 'wait' for it in the script, raise "
      "'kill_grace', or set 'leftovers: kill' if it is only a helper",
      report.killed.in_words(kMostProgramsInCause), format_duration(time_for_leftovers(job)));
}

void LeftoverWatch::note(ProgramCounts& counts, const std::vector<os::Process>& processes) {
  if (noted_.size() > kMostNoted) noted_.clear();
  for (const os::Process& process : processes) {
    if (noted_.emplace(process.pid, process.start_time).second) counts.add(process.name);
  }
}

bool LeftoverWatch::terminate() {
  const Descendants descendants(session_);
  note(report_.killed, descendants.of_session());
  for (const int signal : {SIGTERM, SIGCONT}) descendants.signal_session(signal);
  return !descendants.of_session().empty();
}

void LeftoverWatch::kill_daemons() {
  const Descendants descendants(session_);
  note(report_.killed_daemons, descendants.others());
  descendants.signal_others(SIGKILL);
}

void LeftoverWatch::note_all_killed(const Descendants& descendants) {
  has_killed_all_ = true;
  note(report_.killed, descendants.of_session());
  note(report_.killed_daemons, descendants.others());
}

void LeftoverWatch::judge(pid_t child, int status) {
  const Duration age = os::now().steady - exited_at_;
  if (status == 0 || age < kLinger) return;
  const auto process = os::find_process(child);
  if (!process || process->session != session_) return;
  const int signal = signal_behind(status);
  if (has_killed_all_) {
    // It may have been born too late to be seen, and have died with its process group.
    if (signal == SIGKILL) note(report_.killed, {*process});
    return;
  }
  // A script stops its helpers so, as with `trap 'kill $server' EXIT`, or by closing their pipe.
  const bool was_told_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE ||
                                (signal == SIGKILL && age < kTimeToDie);
  if (was_told_to_stop || !report_.failure.empty()) return;
  report_.failure = fmt::format("{} was left running by the main process, and then {}", one_line(process->name),
                                WIFSIGNALED(status) ? "was killed by " + os::signal_name(signal)
                                                    : fmt::format("exited with {}", WEXITSTATUS(status)));
}

}  // namespace dagward::worker
