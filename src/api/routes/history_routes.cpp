// The routes that work through much history: the report, and the search in logs.

#include <ranges>

#include "api/routes/route.hpp"
#include "dagward/api/log_search_service.hpp"
#include "dagward/api/report_service.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

constexpr Duration kUsualPeriod = std::chrono::days(7);
constexpr std::int64_t kUsualEntries = 20;
constexpr std::int64_t kMostEntries = 10'000;
constexpr std::size_t kMostDagsOfCause = 100;
constexpr std::int64_t kMostMatches = 2000;

double seconds_of(Duration span) { return std::chrono::duration<double>(span).count(); }

Json entry_of(const FailureGroup& group) {
  Json json;
  json["cause"] = group.cause;
  json["reason"] = group.reason;
  json["runs"] = group.runs;
  json["runs_still_failed"] = group.runs_still_failed;
  json["dag_count"] = group.dags.size();
  json["dags"] = std::span(group.dags).first(std::min(group.dags.size(), kMostDagsOfCause));
  json["first_at"] = group.first_at;
  json["last_at"] = group.last_at;
  json["last_run"] = group.run;
  json["last_task"] = or_null(group.task);
  return json;
}

Json entry_of(const Trend& trend) {
  Json json;
  json["dag"] = trend.dag;
  json["task"] = trend.task;
  json["output"] = or_null(trend.output);
  json["was"] = trend.was;
  json["now"] = trend.now;
  json["since"] = trend.since;
  json["first_run"] = trend.first_run;
  Json& points = json["points"] = Json::array();
  for (const auto& [run, at, value] : trend.points) points.push_back({{"run", run}, {"at", at}, {"value", value}});
  return json;
}

Json entry_of(const Gap& gap) { return render(gap); }

Json entry_of(const OverdueDag& dag) {
  Json json;
  json["dag"] = dag.dag;
  json["times"] = dag.times;
  json["longest_seconds"] = seconds_of(dag.longest);
  json["still_late"] = dag.is_still_late;
  json["cause"] = dag.cause;
  return json;
}

Json entry_of(const LateSlots& late) {
  Json json;
  json["dag"] = late.dag;
  json["slots"] = late.slots;
  json["longest_seconds"] = seconds_of(late.longest);
  return json;
}

Json entry_of(const MissedSlots& missed) {
  Json json = render(missed);
  json["dag"] = missed.dag;
  return json;
}

Json entry_of(const RetriedTask& task) {
  Json json;
  json["dag"] = task.dag;
  json["task"] = task.task;
  json["runs"] = task.runs;
  json["runs_of_dag"] = task.runs_of_dag;
  json["last_run"] = task.run;
  json["cause"] = task.cause;
  return json;
}

Response report(const Services& services, const RequestArguments& call) {
  const std::int64_t limit = call.number("limit", 1, kMostEntries).value_or(kUsualEntries);
  const Selectors selectors = call.selectors();
  const Time since = selectors.since.value_or(os::now().wall - kUsualPeriod);
  const PeriodReport found = granted(services.reports.report(since, granted(services.reports.chosen_dags(selectors))));
  Json json;
  json["since"] = found.since;
  json["until"] = found.until;
  json["removed_until"] = found.removed_until;
  json["summary"] = found.summary;
  json["runs"] = found.runs;
  json["failed_runs"] = found.failed_runs;
  const auto add_list = [&](const char* name, const auto& entries) {
    json[name]["total"] = entries.size();
    Json& items = json[name]["items"] = Json::array();
    for (const auto& entry : std::views::take(entries, limit)) items.push_back(entry_of(entry));
  };
  add_list("failures", found.failures);
  add_list("slower", found.slower);
  add_list("fallen", found.fallen);
  add_list("gaps", found.gaps);
  add_list("overdue", found.overdue);
  add_list("late", found.late);
  add_list("missed", found.missed);
  add_list("retried", found.retried);
  return respond(json);
}

Json entry_of(const LogName& log) {
  Json json;
  json["dag"] = log.dag;
  json["run"] = log.attempt.run;
  json["task"] = log.task;
  json["attempt"] = log.attempt.number;
  return json;
}

Response search_logs(const Services& services, const RequestArguments& call) {
  const auto attempt = call.number("attempt", 1, std::numeric_limits<int>::max());
  const LogChoice choice{.dag = call.text("dag"),
                         .run = call.number("run", 0, std::numeric_limits<RunId>::max()),
                         .task = call.text("task"),
                         .attempt = attempt ? std::optional(static_cast<int>(*attempt)) : std::nullopt,
                         .selectors = call.selectors()};
  const auto limit = static_cast<std::size_t>(call.number("limit", 1, kMostMatches).value_or(kMostMatches));
  LogSearchPage page =
      granted(services.log_search.search(call.required_text("grep"), choice, limit, call.text("after")));
  Json json;
  Json& matches = json["matches"] = Json::array();
  for (auto& [log, line] : page.matches) {
    Json& match = matches.emplace_back(entry_of(log));
    match["offset"] = line.offset;
    match["line"] = std::move(line.text);
  }
  Json& unsearched = json["unsearched"] = Json::array();
  for (auto& [log, why] : page.unsearched) unsearched.emplace_back(entry_of(log))["why"] = std::move(why);
  json["logs"] = page.logs;
  json["removed_until"] = page.removed_until;
  json["next"] = page.next;
  return respond(json);
}

// clang-format off
constexpr auto kHistoryRoutes = std::to_array<Route>({
    {"GET", "report", "since tag owner limit", report, Access::Viewer, Workload::Reports},
    {"GET", "logs",   "grep dag run task attempt tag owner failed since cause group limit after", search_logs, Access::Viewer, Workload::Searches},
});
// clang-format on

}  // namespace

std::span<const Route> history_routes() { return kHistoryRoutes; }

}  // namespace dagward::api
