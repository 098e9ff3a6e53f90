// The routes behind the commands.

#include <unistd.h>

#include <limits>

#include "api/route.hpp"

namespace dagward::api {
namespace {

constexpr Duration kLongestWait = 1min;
constexpr Bytes kFarthestOffset = std::numeric_limits<Bytes>::max() / 2;

Answer<Response> run_response(Service& service, RunId id, bool is_brief, int status = 200) {
  const auto brief = is_brief ? service.brief_run(id) : std::optional<BriefRun>();
  if (!brief) return std::unexpected(brief.error());
  if (const std::optional<BriefRun>& found = *brief) return respond(render(*found), status);
  const auto whole = service.run(id);
  if (!whole) return std::unexpected(whole.error());
  return Response{status, render_run(*whole)};
}

/// Answers with the run as `kAct` has left it.
template <Answer<> (*kAct)(Service&, const Call&)>
Response act_on_run(Service& service, const Call& call) {
  const bool is_brief = call.flag("brief");
  granted(kAct(service, call));
  return granted(run_response(service, call.run(), is_brief));
}

Response show_run(Service& service, const Call& call) {
  return granted(run_response(service, call.run(), call.flag("brief")));
}

Response database(Service& service, const Call& call) {
  if (call.caller().peer != 0U && call.caller().peer != ::geteuid()) {
    return error_response(
        403, "the database's URL may hold a password, so only root and the daemon's user get it; use sudo");
  }
  return respond(Json{{"url", granted(service.database_url())}});
}

Response reload(Service& service, const Call&) {
  granted(service.reload());
  return respond(service.status());
}

Response stop(Service& service, const Call& call) {
  DaemonStatus status = granted(service.status());
  status.stopping = granted(service.stop(call.choice<StopMode>("mode"), call.actor()));
  return respond(render(status), 202);
}

template <bool kPaused>
Response set_paused(Service& service, const Call& call) {
  return respond(
      Json{{"paused", kPaused}, {"dags", granted(service.set_paused(call.text("dag"), kPaused, call.actor()))}});
}

Response rewind(Service& service, const Call& call) {
  return respond(Json{{"dags", granted(service.rewind(call.actor()))}});
}

Response trigger(Service& service, const Call& call) {
  const bool is_brief = call.flag("brief");
  const auto [id, is_new] =
      granted(service.trigger({call.dag(), call.variables("params"), call.text("key")}, call.actor()));
  auto run = run_response(service, id, is_brief, is_new ? 201 : 200);
  if (run || !is_new) return granted(std::move(run));
  // A refusal now would have the caller trigger a second run.
  return respond(Json{{"id", id}, {"dag", call.dag()}, {"state", RunState::Queued}, {"tasks", Json::array()}}, 201);
}

Duration patience_of(const Call& call) { return std::min(call.duration("wait").value_or(0s), kLongestWait); }

Response start_backfill(Service& service, const Call& call) {
  const PlannedBackfill plan = granted(
      service.start_backfill({.dag = call.dag(),
                              .from = call.required_text("from"),
                              .to = call.required_text("to"),
                              .missing = call.flag("missing"),
                              .parallel = static_cast<int>(call.number("parallel", 1, kMostParallelRuns).value_or(0)),
                              .dry_run = call.flag("dry_run"),
                              .ignore_cursors = call.flag("ignore_cursors"),
                              .params = call.variables("params")},
                             call.actor()));
  return respond(render(plan), plan.backfill.record.id == 0 ? 200 : 201);
}

Response cancel_backfill(Service& service, const Call& call) {
  granted(service.cancel_backfill(call.id_of("backfill"), call.actor()));
  return respond(service.backfill(call.id_of("backfill"), 0s));
}

template <bool kApproves>
Answer<> answer_question(Service& service, const Call& call) {
  return service.answer(call.run(), call.required_text("task"), kApproves, call.actor());
}

Response runs(Service& service, const Call& call) {
  return respond(service.runs({call.text("dag"), call.choice<RunState>("state"),
                               call.number("limit", 1, kMostRows).value_or(RunFilter().limit),
                               call.text("backfill") ? std::optional(call.id_of("backfill")) : std::nullopt}));
}

Response progress(Service& service, const Call& call) {
  return respond(service.progress(call.run(), patience_of(call)));
}

Answer<> cancel(Service& service, const Call& call) {
  return service.cancel(call.run(), call.flag("force"), call.actor());
}

Answer<> retry(Service& service, const Call& call) {
  return service.retry(call.run(), call.text("from"), call.actor());
}

Answer<> mark(Service& service, const Call& call) {
  if (call.required_text("state") != "success")
    return refuse(Refusal::Kind::Invalid, "a task can only be marked as 'success'");
  return service.mark_success(call.run(), call.required_text("task"), call.actor());
}

Response acknowledge(Service& service, const Call& call) {
  return respond(
      service.acknowledge(call.number("id", 1, std::numeric_limits<IncidentId>::max()).value_or(0), call.actor()));
}

Response silence(Service& service, const Call& call) {
  const auto span = call.duration("for");
  if (!span) return error_response(400, "'for' is missing");
  return respond(
      Json{{"dag", call.dag()}, {"silenced_until", granted(service.silence(call.dag(), *span, call.actor()))}});
}

Response log(Service& service, const Call& call) {
  const auto attempt = call.number("attempt", 1, std::numeric_limits<int>::max());
  const auto offset = call.number("offset", 0, kFarthestOffset);
  const auto tail = call.number("tail", 0, kFarthestOffset);
  if (offset && tail) return error_response(400, "give 'offset' or 'tail', not both");
  auto [log, start] =
      granted(service.log({call.run(), call.required_text("task"),
                           attempt ? std::optional(static_cast<int>(*attempt)) : std::nullopt, offset.value_or(0)},
                          tail));
  return {.body = std::move(log.piece.bytes),
          .type = "application/octet-stream",
          .headers = {{"dagward-attempt", std::to_string(log.attempt)},
                      {"dagward-attempts", std::to_string(log.attempts)},
                      {"dagward-offset", std::to_string(start)},
                      {"dagward-next-offset", std::to_string(log.piece.next_offset)},
                      {"dagward-complete", log.piece.complete ? "true" : "false"},
                      {"dagward-task-state", std::string(name_of(log.task_state))}}};
}

Response cursor(Service& service, const Call& call) {
  return respond(find_cursor(granted(service.cursors(call.dag())), call.dag(), call.text("name").value_or("")));
}

template <CursorSource kSource>
Response move_cursor(Service& service, const Call& call) {
  const auto value = kSource == CursorSource::Set ? call.required_text("value") : call.text("value");
  return respond(service.move_cursor(call.dag(), call.text("name").value_or(""), value, kSource, call.actor()));
}

Response cursor_history(Service& service, const Call& call) {
  return respond(service.cursor_history(call.dag(), call.text("name").value_or(""),
                                        call.number("limit", 1, kMostRows).value_or(100)));
}

// clang-format off
constexpr auto kCommandRoutes = std::to_array<Route>({
    {"GET",  "daemon",                      "", [](Service& s, const Call&) { return respond(s.status()); }},
    {"GET",  "daemon/findings",             "", [](Service& s, const Call&) { return respond(s.findings()); }},
    {"GET",  "daemon/database",             "", database, Access::Socket},
    {"POST", "daemon/reload",               "", reload},
    {"POST", "daemon/stop",                 "mode", stop, Access::Socket},
    {"POST", "pause",                       "", set_paused<true>},
    {"POST", "resume",                      "", set_paused<false>},
    {"POST", "rewind",                      "", rewind},
    {"POST", "dags/{dag}/pause",            "", set_paused<true>},
    {"POST", "dags/{dag}/resume",           "", set_paused<false>},
    {"POST", "dags/{dag}/runs",             "params key brief", trigger},
    {"GET",  "dags/{dag}/runs",             "state limit", runs},
    {"GET",  "dags/{dag}/cursors",          "", [](Service& s, const Call& c) { return respond(s.cursors(c.dag())); }},
    {"GET",  "dags/{dag}/cursor",           "name", cursor},
    {"POST", "dags/{dag}/cursor/set",       "name value", move_cursor<CursorSource::Set>},
    {"POST", "dags/{dag}/cursor/reset",     "name value", move_cursor<CursorSource::Reset>},
    {"GET",  "dags/{dag}/cursor/history",   "name limit", cursor_history},
    {"GET",  "runs",                        "dag state limit backfill", runs},
    {"GET",  "runs/{run}",                  "brief", show_run},
    {"GET",  "runs/{run}/progress",         "wait", progress},
    {"POST", "runs/{run}/cancel",           "force brief", act_on_run<cancel>},
    {"POST", "runs/{run}/retry",            "from brief", act_on_run<retry>},
    {"GET",  "runs/{run}/tasks/{task}/log", "attempt offset tail", log},
    {"POST", "runs/{run}/tasks/{task}/mark", "state brief", act_on_run<mark>},
    {"POST", "runs/{run}/tasks/{task}/approve", "brief", act_on_run<answer_question<true>>},
    {"POST", "runs/{run}/tasks/{task}/reject", "brief", act_on_run<answer_question<false>>},
    {"POST", "dags/{dag}/backfills",        "from to missing parallel dry_run ignore_cursors params", start_backfill},
    {"GET",  "dags/{dag}/backfills",        "", [](Service& s, const Call& c) { return respond(s.backfills(c.dag())); }},
    {"GET",  "backfills/{backfill}",        "wait", [](Service& s, const Call& c) { return respond(s.backfill(c.id_of("backfill"), patience_of(c))); }},
    {"POST", "backfills/{backfill}/cancel", "", cancel_backfill},
    {"POST", "dags/{dag}/silence",          "for", silence},
    {"GET",  "why/{subject}",               "", [](Service& s, const Call& c) { return respond(s.why(c.required_text("subject"))); }},
    {"GET",  "incidents",                   "all", [](Service& s, const Call& c) { return respond(s.incidents(c.flag("all"))); }},
    {"POST", "incidents/{id}/ack",          "", acknowledge},
    {"POST", "alerts/test",                 "channel", [](Service& s, const Call& c) { return respond(s.test_channels(c.text("channel"), c.actor())); }},
});
// clang-format on

}  // namespace

std::span<const Route> command_routes() { return kCommandRoutes; }

}  // namespace dagward::api
