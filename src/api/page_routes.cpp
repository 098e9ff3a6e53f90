// The routes that show how things stand: to the web page, to monitors and to Prometheus.

#include "api/route.hpp"
#include "dagward/api/metrics.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

constexpr std::int64_t kHighestId = std::numeric_limits<std::int64_t>::max();

Response health(Service& service, const Call&) {
  // Anybody may read this, so it does not say what the database has said.
  const bool is_healthy = service.is_healthy();
  return {is_healthy ? 200 : 503, is_healthy ? "ok\n" : "the database is away, or the daemon is stopping\n",
          "text/plain; charset=utf-8"};
}

Response metrics(Service& service, const Call&) {
  return {.body = render_metrics(granted(service.measures())), .type = "text/plain; version=0.0.4; charset=utf-8"};
}

Response events(Service& service, const Call& call) {
  return service.feed().stream([&keyring = service.keyring(), caller = call.caller()] {
    return caller.peer || keyring.still_holds(caller.identity.value(), os::now().wall);
  });
}

Paging paging_of(const Call& call, std::int64_t usual, std::int64_t most) {
  return {call.number("limit", 1, most).value_or(usual), call.number("before", 1, kHighestId).value_or(kHighestId)};
}

Response list_dags(Service& service, const Call& call) {
  DagFilter filter{.recent = call.number("recent", 1, 50).value_or(0)};
  if (const auto only = call.text("only")) {
    filter.only.emplace();
    for (const std::string_view id : split(*only, ',')) filter.only->emplace(id);
  }
  return respond(service.dags(filter));
}

Response history(Service& service, const Call& call) {
  return respond(service.history(call.dag(), paging_of(call, 30, 200)));
}

Response missed_slots(Service& service, const Call& call) {
  return respond(service.missed_slots(call.dag(), call.number("limit", 1, kMostRows).value_or(100)));
}

Response list_actions(Service& service, const Call& call) {
  return respond(service.actions(call.text("dag"), paging_of(call, 100, kMostRows)));
}

Response list_tasks(Service& service, const Call& call) {
  return respond(service.tasks({.run = call.run(),
                                .task = call.text("task"),
                                .state = call.choice<TaskState>("state"),
                                .search = call.text("search").value_or(""),
                                .offset = call.number("offset", 0, kMostRows).value_or(0),
                                .limit = call.number("limit", 1, 1000).value_or(100)}));
}

Response one_task(Service& service, const Call& call) {
  return respond(service.task(call.run(), call.required_text("task")));
}

// clang-format off
constexpr auto kPageRoutes = std::to_array<Route>({
    {"GET", "/healthz",                "", health, Access::Anyone},
    {"GET", "/metrics",                "", metrics},
    {"GET", "openapi.json",            "", [](Service&, const Call&) { return Response{.body = std::string(openapi())}; }},
    {"GET", "events",                  "", events},
    {"GET", "dags",                    "recent only", list_dags},
    {"GET", "dags/{dag}",              "", [](Service& s, const Call& c) { return respond(s.dag(c.dag())); }},
    {"GET", "dags/{dag}/history",      "limit before", history},
    {"GET", "dags/{dag}/missed",       "limit", missed_slots},
    {"GET", "runs/{run}/graph",        "", [](Service& s, const Call& c) { return respond(s.graph(c.run())); }},
    {"GET", "runs/{run}/tasks",        "task state search offset limit", list_tasks},
    {"GET", "runs/{run}/tasks/{task}", "", one_task},
    {"GET", "actions",                 "dag limit before", list_actions},
});
// clang-format on

}  // namespace

std::span<const Route> page_routes() { return kPageRoutes; }

}  // namespace dagward::api
