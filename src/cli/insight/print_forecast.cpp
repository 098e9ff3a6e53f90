#include "cli/insight/print_forecast.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/framework/client.hpp"
#include "cli/insight/cut_lists.hpp"
#include "dagward/model/answers/forecast.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::cli {
namespace {

std::string in_dag_zone(const Json& item, const char* field) {
  return schedule::slot_name(item[field], item["timezone"]);
}

std::string name_of_constraint(const Json& constraint) {
  const std::string name = text_of(constraint, "name");
  const auto kind = constraint["kind"].get<Constraint::Kind>();
  if (kind == Constraint::Kind::EarlierRuns) return "its earlier runs";
  return fmt::format("{}{}{}", name_of(kind), name.empty() ? "" : " ", name);
}

Row resource_row(const Json& resource) {
  const auto amount = [&](const char* field) {
    const auto value = resource[field].get<double>();
    if (resource["kind"] == "memory") return format_size(static_cast<Bytes>(value));
    return fmt::format("{:.{}f}", value, resource[field].is_number_float() ? 1 : 0);
  };
  return {name_of_constraint(resource), amount("size"), amount("peak"), amount("mean"),
          resource["full_seconds"] == 0 ? "never" : span_of(resource["full_seconds"])};
}

Row missed_due_row(const Json& late) {
  const auto done_at = time_of(late, "done_at");
  return {text_of(late, "dag"),
          in_dag_zone(late, "slot"),
          in_dag_zone(late, "due_at"),
          {done_at ? brief(*done_at - late["due_at"].get<Time>()) : "not done", Tone::Bad},
          text_of(late, "cause")};
}

Row missed_slots_row(const Json& missed) {
  return {text_of(missed, "dag"), slots_of(missed["count"]), in_dag_zone(missed, "first"), in_dag_zone(missed, "last"),
          text_of(missed, "reason")};
}

Row failed_runs_row(const Json& failure) {
  return {text_of(failure, "dag"), text_of(failure, "count"), local_time(failure["first_at"]),
          text_of(failure, "cause")};
}

Row wait_row(const Json& wait) {
  std::vector<std::string> constraints;
  for (const Json& each : wait["for"]) constraints.push_back(name_of_constraint(each));
  return {text_of(wait, "dag"),
          wait["task"].is_null() ? "(its run)" : text_of(wait, "task"),
          text_of(wait, "count"),
          {(wait["unfinished"] == true ? "over " : "") + span_of(wait["longest_seconds"]), Tone::Notable},
          local_time(wait["from"]),
          fmt::to_string(fmt::join(constraints, ", "))};
}

void print_full_stretches(const Json& resources) {
  std::multimap<Time, Row> by_start;
  std::int64_t left_out = 0;
  for (const Json& resource : resources) {
    left_out += left_out_of(resource["full"]);
    for (const Json& full : resource["full"]["items"]) {
      const auto from = full["from"].get<Time>();
      by_start.emplace(from,
                       Row{local_time(from), brief(full["to"].get<Time>() - from), name_of_constraint(resource),
                           full["most_waiting"] == 0 ? "none" : "up to " + count_of(full["most_waiting"], "task")});
    }
  }
  std::vector<Row> rows;
  for (auto& [from, row] : by_start) rows.push_back(std::move(row));
  print_rows("Full", {"FROM", "FOR", "RESOURCE", "WAITING"}, std::move(rows), left_out);
}

void print_assumptions(const Json& assumptions) {
  if (!assumptions.empty()) print_line("\n" + styled("Assumed", Tone::Strong));
  for (const Json& assumption : assumptions) {
    std::vector<std::string> subjects;
    for (const Json& subject : assumption["subjects"]["items"]) {
      std::string& text = subjects.emplace_back(text_of(subject, "dag"));
      if (!subject["task"].is_null()) text += "/" + text_of(subject, "task");
      if (!subject["detail"].is_null()) text += " (" + text_of(subject, "detail") + ")";
    }
    const std::int64_t more = left_out_of(assumption["subjects"]);
    print_line(one_line(fmt::format("- {}{}{}{}.", text_of(assumption, "text"), subjects.empty() ? "" : ": ",
                                    fmt::join(subjects, ", "), more > 0 ? fmt::format(" and {} more", more) : ""),
                        std::string::npos));
    if (assumption["kind"] == "unknown_duration") print_line("  To play them with another duration, use --assume.");
  }
}

}  // namespace

void print_forecast(const Json& forecast) {
  print_line(fmt::format("From {} to {}: {} with {}.\n", local_time(forecast["from"]), local_time(forecast["to"]),
                         count_of(forecast["runs"]["total"], "run"), count_of(forecast["attempts"], "attempt")));
  Table resources({"RESOURCE", "SIZE", "PEAK", "MEAN", "FULL"});
  for (const Json& resource : forecast["resources"]) resources.add(resource_row(resource));
  resources.print();
  print_full_stretches(forecast["resources"]);
  print_list("Waits", forecast["waits"], {"DAG", "TASK", "TIMES", "LONGEST", "FROM", "FOR"}, wait_row);
  print_list("Missed slots", forecast["missed"], {"DAG", "SLOTS", "FIRST", "LAST", "WHY"}, missed_slots_row);
  print_list("Failed runs", forecast["failures"], {"DAG", "RUNS", "FIRST", "CAUSE"}, failed_runs_row);
  print_list("Missed 'due'", forecast["late"], {"DAG", "SLOT", "DUE", "LATE BY", "WHY"}, missed_due_row);
  if (std::ranges::all_of(std::array{"waits", "missed", "failures", "late"},
                          [&](const char* list) { return forecast[list]["total"] == 0; }))
    print_line("\n" + styled("Nothing waits, and no slot or 'due' is missed.", Tone::Good));
  print_assumptions(forecast["assumptions"]);
}

}  // namespace dagward::cli
