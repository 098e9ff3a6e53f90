#include <fmt/core.h>

#include "cli/framework/client.hpp"
#include "cli/framework/selectors.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/insight/cut_lists.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::cli {
namespace {

Row failure_row(const Json& group) {
  const std::int64_t others = group["dag_count"].get<std::int64_t>() - 1;
  return {text_of(group, "runs"),
          text_of(group, "runs_still_failed"),
          group["dags"][0].get<std::string>() + (others > 0 ? fmt::format(" and {} more", others) : ""),
          fmt::format("run {}, {}", text_of(group, "last_run"), relative_time_of(group, "last_at")),
          text_of(group, "last_task"),
          text_of(group, "cause")};
}

Row trend_row(const Json& trend) {
  const auto shown = [&](const Json& value) {
    return trend["output"].is_null() ? span_of(value) : fmt::format("{:.10g}", value.get<double>());
  };
  return {text_of(trend, "dag"),
          text_of(trend, "task"),
          text_of(trend, "output"),
          shown(trend["was"]),
          {shown(trend["now"]), Tone::Notable},
          fmt::format("run {}, {}", text_of(trend, "first_run"), relative_time_of(trend, "since"))};
}

Row gap_row(const Json& gap) {
  return {text_of(gap, "dag"),
          slots_of(gap["slots"]),
          {text_of(gap, "why"), Tone::Bad},
          schedule::slot_name(gap["from"], gap["timezone"]),
          schedule::slot_name(gap["to"], gap["timezone"])};
}

Row overdue_row(const Json& dag) {
  return {text_of(dag, "dag"),
          text_of(dag, "times"),
          span_of(dag["longest_seconds"]),
          {dag["still_late"].get<bool>() ? "still late" : "", Tone::Bad},
          text_of(dag, "cause")};
}

Row late_row(const Json& late) {
  return {text_of(late, "dag"), text_of(late, "slots"), span_of(late["longest_seconds"])};
}

Row missed_row(const Json& missed) {
  return {text_of(missed, "dag"), slots_of(missed["count"]), text_of(missed, "reason"), local_time(missed["first"]),
          local_time(missed["last"])};
}

Row retried_row(const Json& task) {
  return {text_of(task, "dag"), text_of(task, "task"),
          fmt::format("{} of {}", text_of(task, "runs"), text_of(task, "runs_of_dag")),
          "run " + text_of(task, "last_run"), text_of(task, "cause")};
}

Exit report(const Arguments& arguments) {
  const Json request{{"limit", arguments.number("--limit", 1, 10'000)}};
  const Json found = Client(arguments).get("report", with_selectors_of(arguments, request));
  if (printed_as_json(arguments, found)) return Exit::Done;
  print_line(text_of(found, "summary") + ".");
  if (const auto removed = time_of(found, "removed_until")) {
    print_line(
        styled(fmt::format("Retention has removed history up to {}, so the report lacks that part of the period.",
                           local_time(*removed)),
               Tone::Notable));
  }
  const std::vector<std::string_view> of_trends{"DAG", "TASK", "OUTPUT", "WAS", "NOW", "SINCE"};
  print_list("Failed", found["failures"], {"RUNS", "STILL FAILED", "DAGS", "LAST", "TASK", "CAUSE"}, failure_row);
  print_list("Slower", found["slower"], of_trends, trend_row);
  print_list("Outputs that fell", found["fallen"], of_trends, trend_row);
  print_list("Gaps", found["gaps"], {"DAG", "SLOTS", "WHY", "FIRST", "LAST"}, gap_row);
  print_list("Not done when due", found["overdue"], {"DAG", "TIMES", "BY UP TO", "NOW", "CAUSE"}, overdue_row);
  print_list("Slots that started late", found["late"], {"DAG", "SLOTS", "BY UP TO"}, late_row);
  print_list("Missed slots", found["missed"], {"DAG", "SLOTS", "WHY", "FIRST", "LAST"}, missed_row);
  print_list("Passed only on a retry", found["retried"], {"DAG", "TASK", "RUNS", "LAST", "CAUSE"}, retried_row);
  return Exit::Done;
}

}  // namespace

std::vector<Command> report_commands() {
  return {{"report",
           "Sum up what failed, got slower, fell, was late or needed a retry",
           "dagward report --since 30d --tag nightly",
           {{"--since WHEN", "The start of the period: a duration such as 24h, or a time (default: 7d)"},
            kTagOption,
            kOwnerOption,
            {"--limit N", "The most entries in each list (default: 20)"}},
           report}};
}

}  // namespace dagward::cli
