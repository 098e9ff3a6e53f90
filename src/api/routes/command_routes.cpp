// The routes behind the commands.

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "api/routes/route.hpp"

namespace dagward::api {
namespace {

constexpr Bytes kFarthestOffset = std::numeric_limits<Bytes>::max() / 2;

Answer<Response> run_response(const Services& services, RunId id, bool is_brief, int status = 200) {
  const auto brief = is_brief ? services.runs.brief_run(id) : std::optional<AbridgedRun>();
  if (!brief) return std::unexpected(brief.error());
  if (const std::optional<AbridgedRun>& found = *brief) return respond(render(*found), status);
  const auto whole = services.runs.run(id);
  if (!whole) return std::unexpected(whole.error());
  return Response{status, render_run(*whole)};
}

/// Answers with the run as `kAct` has left it.
template <Answer<> (*kAct)(const Services&, const RequestArguments&)>
Response act_on_run(const Services& services, const RequestArguments& call) {
  const bool is_brief = call.flag("brief");
  granted(kAct(services, call));
  return granted(run_response(services, call.run(), is_brief));
}

Response show_run(const Services& services, const RequestArguments& call) {
  return granted(run_response(services, call.run(), call.flag("brief")));
}

Response database(const Services& services, const RequestArguments& call) {
  if (const uid_t user = call.caller().peer.value().uid; user != 0 && user != ::geteuid()) {
    return error_response(
        403, "the database's URL may hold a password, so only root and the daemon's user get it; use sudo");
  }
  return respond(Json{{"url", granted(services.daemon.database_url())}});
}

Response reload(const Services& services, const RequestArguments& call) {
  granted(services.daemon.reload(call.actor()));
  return respond(services.daemon.status());
}

Response stop(const Services& services, const RequestArguments& call) {
  DaemonStatus status = granted(services.daemon.status());
  status.stopping = granted(services.daemon.stop(call.choice<StopMode>("mode"), call.actor()));
  return respond(render(status), 202);
}

template <bool kPaused>
Response set_paused(const Services& services, const RequestArguments& call) {
  return respond(
      Json{{"paused", kPaused},
           {"dags", granted(services.dags.set_paused(call.text("dag"), call.selectors(), kPaused, call.actor()))}});
}

Response rewind(const Services& services, const RequestArguments& call) {
  return respond(Json{{"dags", granted(services.run_commands.rewind(call.actor()))}});
}

Response trigger(const Services& services, const RequestArguments& call) {
  const bool is_brief = call.flag("brief");
  if (call.text("slot") == "") return error_response(400, "'slot' must not be empty");
  const auto [id, is_new] = granted(
      services.run_commands.trigger({call.dag(), call.variables("params"), call.text("key"),
                                     call.text("slot").value_or(""), call.text("file"), call.flag("without_defaults")},
                                    call.actor()));
  auto run = run_response(services, id, is_brief, is_new ? 201 : 200);
  if (run || !is_new) return granted(std::move(run));
  // A refusal now would have the caller trigger a second run.
  return respond(Json{{"id", id}, {"dag", call.dag()}, {"state", RunState::Queued}, {"tasks", Json::array()}}, 201);
}

SlotRange range_in(const RequestArguments& call) {
  // An empty end would stand for all of the past or future, which a script with an unset variable does not mean.
  if (call.text("from") == "" || call.text("to") == "")
    throw Refused({Refusal::Kind::Invalid, "'from' and 'to' must not be empty"});
  return {call.text("from").value_or(""), call.text("to").value_or("")};
}

Response gaps(const Services& services, const RequestArguments& call) {
  return respond(services.backfills.gaps(call.text("dag"), range_in(call)));
}

Response accept_gaps(const Services& services, const RequestArguments& call) {
  return respond(services.backfills.accept_gaps(call.dag(), range_in(call), call.actor()));
}

Response start_backfill(const Services& services, const RequestArguments& call) {
  const SlotRange range = range_in(call);
  const auto [plans, fingerprint] = granted(services.backfills.start_backfill(
      {.dag = call.dag(),
       .from = range.from,
       .to = range.to,
       .missing = call.flag("missing"),
       .parallel = static_cast<int>(call.number("parallel", 1, kMostParallelRuns).value_or(0)),
       .dry_run = call.flag("dry_run"),
       .ignore_cursors = call.flag("ignore_cursors"),
       .params = call.variables("params"),
       .downstream = call.flag("downstream"),
       .without_defaults = call.flag("without_defaults")},
      call.text("if_fingerprint"), call.actor()));
  const bool has_begun = std::ranges::any_of(plans, [](const auto& plan) { return plan.backfill.record.id != 0; });
  Json json = render(plans);
  if (fingerprint) json["fingerprint"] = *fingerprint;
  return respond(json, has_begun ? 201 : 200);
}

Response list_backfills(const Services& services, const RequestArguments& call) {
  return respond(services.backfills.backfills(call.dag(), call.number("limit", 1, kMostRows).value_or(100)));
}

Response list_incidents(const Services& services, const RequestArguments& call) {
  const std::int64_t most_resolved = call.number("limit", 1, kMostRows).value_or(1000);
  return respond(services.incidents.incidents(call.flag("all") ? most_resolved : 0, call.selectors()));
}

Response show_backfill(const Services& services, const RequestArguments& call) {
  return respond(services.backfills.backfill(call.id_of("backfill")));
}

CancelWait wait_for_backfill(const Services& services, const RequestArguments& call, Duration patience, EndWait end) {
  return services.backfills.wait_for_end(call.id_of("backfill"), patience,
                                         [end = std::move(end)](const Answer<>& waited) {
                                           end(waited ? std::nullopt : std::optional(refusal_response(waited.error())));
                                         });
}

Response cancel_backfill(const Services& services, const RequestArguments& call) {
  granted(services.backfills.cancel_backfill(call.id_of("backfill"), call.actor()));
  return show_backfill(services, call);
}

SeenRun seen_run(const RequestArguments& call) {
  return {call.text("if_ended_at"), call.text("if_question"), call.choice<TaskState>("if_state"),
          call.number("if_last_action", 0, std::numeric_limits<std::int64_t>::max())};
}

template <bool kApproves>
Answer<> answer_question(const Services& services, const RequestArguments& call) {
  return services.run_commands.answer(call.run(), call.required_text("task"), kApproves, seen_run(call), call.actor());
}

Response runs(const Services& services, const RequestArguments& call) {
  return respond(services.runs.runs(
      {call.text("dag"), call.choice<RunState>("state"), call.number("limit", 1, kMostRows).value_or(RunFilter().limit),
       call.text("backfill") ? std::optional(call.id_of("backfill")) : std::nullopt, call.selectors(),
       call.flag("unfinished"), call.flag("undone"), call.number("before", 1, std::numeric_limits<RunId>::max())}));
}

Response progress(const Services& services, const RequestArguments& call) {
  return respond(services.runs.progress(call.run()));
}

CancelWait wait_for_run(const Services& services, const RequestArguments& call, Duration patience, EndWait end) {
  return services.runs.wait_for_end(call.run(), patience, [end = std::move(end)](const RunQueries::Progress& found) {
    end(found ? respond(render(*found)) : refusal_response(found.error()));
  });
}

Answer<> cancel(const Services& services, const RequestArguments& call) {
  return services.run_commands.cancel(call.run(), call.flag("force"), seen_run(call), call.actor());
}

Answer<> retry(const Services& services, const RequestArguments& call) {
  return services.run_commands.retry(call.run(), call.text("from"), call.flag("without_files"), seen_run(call),
                                     call.actor());
}

Answer<> mark(const Services& services, const RequestArguments& call) {
  if (call.required_text("state") != "success")
    return refuse(Refusal::Kind::Invalid, "a task can only be marked as 'success'");
  return services.run_commands.mark_success(call.run(), call.required_text("task"), seen_run(call), call.actor());
}

Response acknowledge(const Services& services, const RequestArguments& call) {
  return respond(services.incidents.acknowledge(
      call.number("id", 1, std::numeric_limits<IncidentId>::max()).value_or(0), call.text("if_cause"), call.actor()));
}

Response silence(const Services& services, const RequestArguments& call) {
  const auto span = call.duration("for");
  if (!span) return error_response(400, "'for' is missing");
  return respond(Json{{"dag", call.dag()},
                      {"silenced_until", granted(services.incidents.silence(
                                             call.dag(), *span, call.text("if_silenced_until"), call.actor()))}});
}

Response log(const Services& services, const RequestArguments& call) {
  const auto attempt = call.number("attempt", 1, std::numeric_limits<int>::max());
  const auto offset = call.number("offset", 0, kFarthestOffset);
  const auto tail = call.number("tail", 0, kFarthestOffset);
  if (offset && tail) return error_response(400, "give 'offset' or 'tail', not both");
  auto [log, start] = granted(
      services.runs.log({call.run(), call.required_text("task"),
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

Response cursor(const Services& services, const RequestArguments& call) {
  return respond(
      find_cursor(granted(services.cursors.cursors(call.dag())), call.dag(), call.text("name").value_or("")));
}

template <CursorSource kSource>
Response move_cursor(const Services& services, const RequestArguments& call) {
  const auto value = kSource == CursorSource::Set ? call.required_text("value") : call.text("value");
  return respond(services.cursors.move_cursor(call.dag(), call.text("name").value_or(""), value, kSource,
                                              call.variables("if_values"), call.actor()));
}

Response cursor_history(const Services& services, const RequestArguments& call) {
  return respond(services.cursors.cursor_history(call.dag(), call.text("name").value_or(""),
                                                 call.number("limit", 1, kMostRows).value_or(100)));
}

// clang-format off
constexpr auto kCommandRoutes = std::to_array<Route>({
    {"GET",  "daemon",                      "", [](const Services& s, const RequestArguments&) { return respond(s.daemon.status()); }, Access::Viewer, Workload::Control},
    {"GET",  "daemon/findings",             "", [](const Services& s, const RequestArguments&) { return respond(s.daemon.findings()); }, Access::Viewer, Workload::Checks},
    {"GET",  "daemon/database",             "", database, Access::Socket, Workload::Control},
    {"POST", "daemon/reload",               "", reload, Access::OperatorOrTask, Workload::Checks},
    {"POST", "daemon/stop",                 "mode", stop, Access::Socket, Workload::Control},
    {"POST", "pause",                       "tag owner failed since cause group", set_paused<true>, Access::OperatorOrTask},
    {"POST", "resume",                      "tag owner failed since cause group", set_paused<false>, Access::OperatorOrTask},
    {"POST", "rewind",                      "", rewind},
    {"POST", "dags/{dag}/pause",            "", set_paused<true>, Access::OperatorOrTask},
    {"POST", "dags/{dag}/resume",           "", set_paused<false>, Access::OperatorOrTask},
    {"POST", "dags/{dag}/runs",             "params without_defaults key slot file brief", trigger, Access::OperatorOrTask},
    {"GET",  "dags/{dag}/runs",             "state limit", runs},
    {"GET",  "dags/{dag}/cursors",          "", [](const Services& s, const RequestArguments& c) { return respond(s.cursors.cursors(c.dag())); }},
    {"GET",  "dags/{dag}/cursor",           "name", cursor},
    {"POST", "dags/{dag}/cursor/set",       "name value if_values", move_cursor<CursorSource::Set>},
    {"POST", "dags/{dag}/cursor/reset",     "name value if_values", move_cursor<CursorSource::Reset>},
    {"GET",  "dags/{dag}/cursor/history",   "name limit", cursor_history},
    {"GET",  "runs",                        "dag state limit backfill tag owner failed since cause group unfinished undone before", runs},
    {"GET",  "runs/{run}",                  "brief", show_run},
    {"GET",  "runs/{run}/progress",         "wait", progress, Access::Viewer, Workload::Queries, wait_for_run},
    {"POST", "runs/{run}/cancel",           "force if_last_action brief", act_on_run<cancel>, Access::OperatorOrTask},
    {"POST", "runs/{run}/retry",            "from without_files if_ended_at brief", act_on_run<retry>, Access::OperatorOrTask},
    {"GET",  "runs/{run}/tasks/{task}/log", "attempt offset tail", log},
    {"POST", "runs/{run}/tasks/{task}/mark", "state if_ended_at if_state if_last_action brief", act_on_run<mark>},
    {"POST", "runs/{run}/tasks/{task}/approve", "if_question if_last_action brief", act_on_run<answer_question<true>>},
    {"POST", "runs/{run}/tasks/{task}/reject", "if_question if_last_action brief", act_on_run<answer_question<false>>},
    {"GET",  "gaps",                        "from to", gaps},
    {"GET",  "dags/{dag}/gaps",             "from to", gaps},
    {"POST", "dags/{dag}/gaps/accept",      "from to", accept_gaps},
    {"POST", "dags/{dag}/backfills",        "from to missing parallel dry_run ignore_cursors params without_defaults downstream if_fingerprint", start_backfill, Access::OperatorOrTask},
    {"GET",  "dags/{dag}/backfills",        "limit", list_backfills},
    {"GET",  "backfills/{backfill}",        "wait", show_backfill, Access::Viewer, Workload::Queries, wait_for_backfill},
    {"POST", "backfills/{backfill}/cancel", "", cancel_backfill, Access::OperatorOrTask},
    {"POST", "dags/{dag}/silence",          "for if_silenced_until", silence},
    {"GET",  "why/{subject}",               "", [](const Services& s, const RequestArguments& c) { return respond(s.incidents.why(c.required_text("subject"))); }},
    {"GET",  "incidents",                   "all limit tag owner failed since cause group", list_incidents},
    {"POST", "incidents/{id}/ack",          "if_cause", acknowledge},
    {"POST", "alerts/test",                 "channel", [](const Services& s, const RequestArguments& c) { return respond(s.incidents.test_channels(c.text("channel"), c.actor())); }, Access::Operator, Workload::Checks},
});
// clang-format on

}  // namespace

std::span<const Route> command_routes() { return kCommandRoutes; }

}  // namespace dagward::api
