// The routes that show how things stand: to the web page, to monitors and to Prometheus.

#include "api/routes/route.hpp"
#include "dagward/api/metrics.hpp"
#include "dagward/api/render_plots.hpp"
#include "dagward/api/routes.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

constexpr std::int64_t kHighestId = std::numeric_limits<std::int64_t>::max();

Response health(const Services& services, const RequestArguments&) {
  // Anybody may read this, so it does not say what the database has said.
  const bool is_healthy = services.daemon.is_healthy();
  return {is_healthy ? 200 : 503, is_healthy ? "ok\n" : "the database is away, or the daemon is stopping\n",
          "text/plain; charset=utf-8"};
}

Response metrics(const Services& services, const RequestArguments&) {
  return {.body = render_metrics(granted(services.daemon.measures())),
          .type = "text/plain; version=0.0.4; charset=utf-8"};
}

Response events(const Services& services, const RequestArguments& call) {
  return services.feed.stream([&keyring = services.keyring, caller = call.caller()] {
    return caller.peer || keyring.still_holds(caller.identity.value(), os::now().wall);
  });
}

Paging paging_of(const RequestArguments& call, std::int64_t usual, std::int64_t most) {
  return {call.number("limit", 1, most).value_or(usual), call.number("before", 1, kHighestId).value_or(kHighestId)};
}

Response list_dags(const Services& services, const RequestArguments& call) {
  DagFilter filter{.recent = call.number("recent", 1, 50).value_or(0), .selectors = call.selectors()};
  if (const auto only = call.text("only")) {
    filter.only.emplace();
    for (const std::string_view id : split(*only, ',')) filter.only->emplace(id);
  }
  return {200, render_dags(granted(services.dags.dags(filter)))};
}

Response history(const Services& services, const RequestArguments& call) {
  return respond(services.dags.history(call.dag(), paging_of(call, 30, 200)));
}

Response plots(const Services& services, const RequestArguments& call) {
  const auto limit = static_cast<std::size_t>(call.number("limit", 1, kMostRows).value_or(12));
  return respond(render(granted(services.dags.plots({call.dag(), call.text("search").value_or(""), limit}))));
}

Response missed_slots(const Services& services, const RequestArguments& call) {
  return respond(services.dags.missed_slots(call.dag(), call.number("limit", 1, kMostRows).value_or(100)));
}

Response list_actions(const Services& services, const RequestArguments& call) {
  return respond(services.dags.actions(call.text("dag"), paging_of(call, 100, kMostRows)));
}

Response list_tasks(const Services& services, const RequestArguments& call) {
  return respond(services.runs.tasks({.run = call.run(),
                                      .task = call.text("task"),
                                      .state = call.choice<TaskState>("state"),
                                      .search = call.text("search").value_or(""),
                                      .offset = call.number("offset", 0, kMostRows).value_or(0),
                                      .limit = call.number("limit", 1, 1000).value_or(100)}));
}

Response one_task(const Services& services, const RequestArguments& call) {
  return respond(services.runs.task(call.run(), call.required_text("task")));
}

// clang-format off
constexpr auto kPageRoutes = std::to_array<Route>({
    {"GET", "/healthz",                "", health, Access::Anyone, Workload::Health},
    {"GET", "/metrics",                "", metrics, Access::Viewer, Workload::Metrics},
    {"GET", "openapi.json",            "", [](const Services&, const RequestArguments&) { return Response{.body = openapi()}; }, Access::Viewer, Workload::Control},
    {"GET", "events",                  "", events, Access::Viewer, Workload::Control},
    {"GET", "dags",                    "recent only tag owner failed since cause group", list_dags},
    {"GET", "dags/{dag}",              "", [](const Services& s, const RequestArguments& c) { return respond(s.dags.dag(c.dag())); }},
    {"GET", "dags/{dag}/history",      "limit before", history},
    {"GET", "dags/{dag}/plots",        "search limit", plots},
    {"GET", "dags/{dag}/missed",       "limit", missed_slots},
    {"GET", "runs/{run}/graph",        "", [](const Services& s, const RequestArguments& c) { return respond(s.runs.graph(c.run())); }},
    {"GET", "runs/{run}/tasks",        "task state search offset limit", list_tasks},
    {"GET", "runs/{run}/tasks/{task}", "", one_task},
    {"GET", "actions",                 "dag limit before", list_actions},
});
// clang-format on

}  // namespace

std::span<const Route> page_routes() { return kPageRoutes; }

}  // namespace dagward::api
