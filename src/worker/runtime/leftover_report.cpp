#include "worker/runtime/leftover_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

constexpr std::size_t kMostPrograms = 1000;
constexpr std::size_t kMostProgramsInCause = 5;

}  // namespace

Duration time_for_leftovers(const Job& job) {
  return job.kills_leftovers ? kLeastTimeForLeftovers : std::max(job.kill_grace, kLeastTimeForLeftovers);
}

void ProcessCountsByName::add(std::string_view name) {
  const std::string shown = one_line(name, 64);
  ++counts_[counts_.size() < kMostPrograms || counts_.contains(shown) ? shown : "other programs"];
}

std::string ProcessCountsByName::in_words(std::size_t most_names) const {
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

}  // namespace dagward::worker
