// The routes about many DAGs at once: their coverage by days, their links, and the retry of many runs.

#include <fmt/core.h>

#include "api/routes/route.hpp"
#include "dagward/api/bulk_retry_service.hpp"
#include "dagward/api/fleet_service.hpp"
#include "dagward/model/text.hpp"

namespace dagward::api {
namespace {

constexpr std::int64_t kUsualDays = 35;
constexpr std::int64_t kMostDays = 400;
constexpr std::size_t kMostRetries = 1000;

std::string date_text(Date date) { return format_time(date).substr(0, std::string_view("2026-01-31").size()); }

std::optional<Date> last_day_in(const RequestArguments& call) {
  const auto written = call.text("to");
  if (!written) return std::nullopt;
  const auto time = parse_time(*written);
  const Date date = std::chrono::floor<std::chrono::days>(time.value_or(Time()));
  if (!time || date_text(date) != *written || *written < "1900" || *written >= "3000")
    throw Refused({Refusal::Kind::Invalid, "'to' must be a date such as 2026-01-31, in the years 1900 to 2999"});
  return date;
}

Json row_of(const DagDays& dag) {
  const Dag& definition = *dag.definition;
  Json json;
  json["id"] = definition.id;
  json["name"] = definition.name.empty() ? definition.id : definition.name;
  json["owner"] = or_null(definition.owner);
  json["tags"] = definition.tags;
  json["timezone"] = definition.timezone;
  json["today"] = date_text(dag.today);
  json["gap_slots"] = dag.gap_slots;
  json["days"] = dag.days;
  Json& gaps = json["gaps"] = Json::array();
  for (const GapDays& gap : dag.gaps) {
    Json& item = gaps.emplace_back();
    item["first_day"] = gap.first_day;
    item["last_day"] = gap.last_day;
    item["from"] = gap.first_slot;
    item["to"] = gap.last_slot;
  }
  return json;
}

Json row_of(const LinkedDag& dag) {
  Json json;
  json["id"] = dag.id;
  json["name"] = dag.name;
  json["health"] = dag.health;
  json["paused"] = dag.is_paused;
  json["late"] = dag.is_late;
  json["gaps"] = dag.gaps;
  json["after"] = dag.after;
  json["calls"] = dag.calls;
  json["held_by"] = dag.held_by;
  return json;
}

Json row_of(const HoldUp& hold_up) {
  Json json;
  json["dag"] = hold_up.dag;
  json["held"] = hold_up.held;
  json["late"] = hold_up.late;
  return json;
}

Json row_of(const RetryOutcome& outcome) {
  Json json;
  json["run"] = outcome.run;
  json["dag"] = or_null(outcome.dag);
  json["ended_at"] = outcome.ended_at;
  json["result"] = outcome.result;
  json["why"] = outcome.why;
  json["detail"] = or_null(outcome.detail);
  return json;
}

template <class T>
Json rows_of(const std::vector<T>& items) {
  Json rows = Json::array();
  for (const T& item : items) rows.push_back(row_of(item));
  return rows;
}

Response coverage_table(const Services& services, const RequestArguments& call) {
  const std::chrono::days length(call.number("days", 1, kMostDays).value_or(kUsualDays));
  const CoverageTable table = granted(services.fleet.coverage(call.text("dag"), last_day_in(call), length));
  Json json;
  Json& dates = json["dates"];
  for (Date day = table.first_day; day <= table.last_day; ++day) dates.push_back(date_text(day));
  json["dags"] = rows_of(table.dags);
  return respond(json);
}

Response dag_graph(const Services& services, const RequestArguments&) {
  const DagLinks links = granted(services.fleet.links());
  Json json;
  json["dags"] = rows_of(links.dags);
  json["hold_ups"] = rows_of(links.hold_ups);
  return respond(json);
}

Response plan_retries(const Services& services, const RequestArguments& call) {
  return respond(rows_of(granted(services.bulk_retries.plan(call.text("dag"), call.selectors()))));
}

Response retry_many(const Services& services, const RequestArguments& call) {
  BulkRetryRequest request{
      .from = call.text("from"), .without_files = call.flag("without_files"), .dry_run = call.flag("dry_run")};
  for (const auto& [run, ended_at] : call.variables("runs")) {
    const auto id = parse_integer(run);
    const auto end = parse_time(ended_at);
    if (!id || (!end && !ended_at.empty()))
      return error_response(400, "'runs' must map each run's id to its 'ended_at', or to an empty text if it has none");
    request.runs[*id] = end;
  }
  if (request.runs.empty() || request.runs.size() > kMostRetries)
    return error_response(400, fmt::format("'runs' must name from 1 to {} runs", kMostRetries));
  return respond(rows_of(granted(services.bulk_retries.retry(request, call.actor()))));
}

// clang-format off
constexpr auto kFleetRoutes = std::to_array<Route>({
    {"GET",  "coverage", "dag to days", coverage_table},
    {"GET",  "graph",    "", dag_graph},
    {"GET",  "retries",  "dag tag owner failed since cause group", plan_retries},
    {"POST", "retries",  "runs from without_files dry_run", retry_many, Access::OperatorOrTask},
});
// clang-format on

}  // namespace

std::span<const Route> fleet_routes() { return kFleetRoutes; }

}  // namespace dagward::api
