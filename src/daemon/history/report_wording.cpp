#include "daemon/history/report_wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::daemon {
namespace {

constexpr std::size_t kMostBytes = 6000;
constexpr std::size_t kMostEntries = 10;
/// One line of this length from each list fits, together with the headings.
constexpr std::size_t kLongestLine = 500;
constexpr std::size_t kLongestCause = 200;

std::string in_utc(Time time) { return schedule::slot_name(std::chrono::floor<std::chrono::minutes>(time), "UTC"); }

std::string slots_in_words(std::optional<std::int64_t> count) {
  return count ? count_of(*count, "slot") : "many slots";
}

std::string line_of(const FailureGroup& group) {
  const std::string still =
      group.runs_still_failed == group.runs ? "" : fmt::format(" ({} still failed)", group.runs_still_failed);
  return fmt::format("{} of {}{}, last in run {}: {}", count_of(group.runs, "run"),
                     one_line(some_of(group.dags, 3), kLongestCause), still, group.run,
                     one_line(group.cause, kLongestCause));
}

std::string line_of(const Trend& trend) {
  const auto shown = [&](double value) {
    return trend.output.empty() ? brief(std::chrono::round<Duration>(std::chrono::duration<double>(value)))
                                : fmt::format("{:.10g}", value);
  };
  return fmt::format("{} at {}: {}{}from {} to {}, since {}", trend.dag, trend.task, trend.output,
                     trend.output.empty() ? "" : " ", shown(trend.was), shown(trend.now), in_utc(trend.since));
}

std::string line_of(const Gap& gap) {
  return fmt::format("{}: {} ({}), the last at {}", gap.dag, slots_in_words(gap.slots), name_of(gap.why),
                     schedule::slot_name(gap.last, gap.timezone));
}

std::string line_of(const OverdueDag& dag) {
  return fmt::format("{}: {}, by up to {}{}: {}", dag.dag, count_of(dag.times, "time"), brief(dag.longest),
                     dag.is_still_late ? ", and still late" : "", one_line(dag.cause, kLongestCause));
}

std::string line_of(const LateSlots& late) {
  return fmt::format("{}: {}, by up to {}", late.dag, count_of(late.slots, "slot"), brief(late.longest));
}

std::string line_of(const MissedSlots& missed) {
  return fmt::format("{}: {} ({}) since {}", missed.dag, slots_in_words(missed.count), name_of(missed.reason),
                     in_utc(missed.first));
}

std::string line_of(const RetriedTask& task) {
  return fmt::format("{} at {}: in {} of {}, last in run {}: {}", task.dag, task.task, task.runs,
                     count_of(task.runs_of_dag, "run"), task.run, one_line(task.cause, kLongestCause));
}

template <class Entry>
void add_list(std::string_view heading, const std::vector<Entry>& entries, std::size_t most,
              std::vector<std::string>& lines) {
  if (entries.empty()) return;
  lines.emplace_back(heading);
  for (const Entry& entry : std::span(entries).first(std::min(most, entries.size())))
    lines.push_back("- " + one_line(line_of(entry), kLongestLine));
  if (entries.size() > most)
    lines.push_back(fmt::format("- and {} more, which 'dagward report' lists", entries.size() - most));
}

std::vector<std::string> lines_with(std::size_t most, const PeriodReport& report) {
  std::vector<std::string> lines{report.summary};
  if (report.removed_until) {
    lines.push_back(fmt::format("Retention has removed history up to {}, so the report lacks that part of the period.",
                                in_utc(*report.removed_until)));
  }
  add_list("Failed:", report.failures, most, lines);
  add_list("Slower:", report.slower, most, lines);
  add_list("Outputs that fell:", report.fallen, most, lines);
  add_list("Gaps:", report.gaps, most, lines);
  add_list("Not done when due:", report.overdue, most, lines);
  add_list("Slots that started late:", report.late, most, lines);
  add_list("Missed slots:", report.missed, most, lines);
  add_list("Passed only on a retry:", report.retried, most, lines);
  return lines;
}

std::size_t count_dags(const auto&... lists) {
  std::set<std::string_view> dags;
  const auto add = [&](const auto& list) {
    for (const auto& entry : list) dags.insert(entry.dag);
  };
  (add(lists), ...);
  return dags.size();
}

}  // namespace

std::string summary_of(const PeriodReport& report) {
  std::vector<std::string> findings;
  const auto add = [&](std::size_t count, std::string_view noun, std::string_view rest) {
    if (count > 0) findings.push_back(fmt::format("{} {}", count_of(static_cast<std::int64_t>(count), noun), rest));
  };
  add(report.failures.size(), "cause", "of failure");
  add(report.slower.size(), "task", "got slower");
  add(report.fallen.size(), "output", "fell");
  add(count_dags(report.gaps), "DAG", "with gaps");
  add(count_dags(report.overdue, report.late, report.missed), "DAG", "with late or missed slots");
  add(report.retried.size(), "task", "needed a retry");
  if (findings.empty()) findings.emplace_back("nothing to report");
  const Duration period = report.until - report.since;
  return fmt::format("{} in the last {}, {} failed; {}", count_of(report.runs, "run"),
                     format_duration(period < 1h ? std::chrono::round<std::chrono::seconds>(period)
                                                 : std::chrono::round<std::chrono::minutes>(period)),
                     report.failed_runs, fmt::join(findings, ", "));
}

std::vector<std::string> lines_of(const PeriodReport& report) {
  for (std::size_t most = kMostEntries; true; --most) {
    std::vector<std::string> lines = lines_with(most, report);
    if (most == 1 || fmt::formatted_size("{}\n", fmt::join(lines, "\n")) <= kMostBytes) return lines;
  }
}

}  // namespace dagward::daemon
