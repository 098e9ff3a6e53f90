#include "dagward/api/render.hpp"

#include "dagward/model/version.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

Json render_param(const Param& param) {
  return {{"name", param.name},
          {"default", param.fallback},
          {"description", or_null(param.description)},
          {"choices", param.choices},
          {"pattern", or_null(param.pattern)}};
}

std::string_view state_of(const BackfillView& backfill) {
  const BackfillRecord& record = backfill.record;
  const auto count = [&](RunState state) { return backfill.runs.at(std::to_underlying(state)); };
  if (record.id == 0) return record.total == 0 ? "success" : "planned";
  if (!record.ended_at || count(RunState::Queued) + count(RunState::Running) > 0) return "running";
  if (record.cause.empty() && count(RunState::Success) + count(RunState::Skipped) == record.total)
    return count(RunState::Success) > 0 ? "success" : "skipped";
  // A backfill that was stopped has left slots out, which matters more than a failure among those that it has run.
  return count(RunState::Failed) > 0 && !record.cancelled ? "failed" : "cancelled";
}

Json render_plan(const PlannedBackfill& plan) {
  Json json = render(plan.backfill);
  json.update({{"left_out", plan.left_out},
               {"under_way", plan.under_way},
               {"runs_under_way", plan.runs_under_way},
               {"cut_at_now", plan.cut_at_now},
               {"timezone", plan.timezone}});
  Json& slots = json["slots"] = Json::array();
  for (const Interval& slot : plan.slots) slots.push_back(slot.end);
  return json;
}

}  // namespace

Json render(const DaemonStatus& status) {
  Json pools = Json::array();
  for (const PoolUse& pool : status.pools)
    pools.push_back({{"name", pool.name}, {"size", pool.size}, {"used", pool.used}, {"waiting", pool.waiting}});
  return {{"version", version()},
          {"pid", status.pid},
          {"home", status.home},
          {"dags", status.dags},
          {"revision", status.commit ? Json(status.commit->id) : Json()},
          {"revision_subject", status.commit ? Json(status.commit->subject) : Json()},
          {"workers", status.workers},
          {"workers_busy", status.running_tasks},
          {"tasks_ready", status.ready_tasks},
          {"pools", pools},
          {"open_incidents", status.open_incidents},
          {"counted_at", status.counted_at},
          {"database_up", status.database_up},
          {"stopping", status.stopping},
          {"problems", status.problems}};
}

Json render(const Finding& finding) {
  return {{"check", finding.check},
          {"level", finding.level},
          {"message", finding.message},
          {"remedy", or_null(finding.remedy)}};
}

Json render(const DagStatus& status) {
  static const Dag unknown;
  const DagRecord& record = status.dag.record;
  const Dag& dag = status.dag.definition ? *status.dag.definition : unknown;
  const RecentRuns& recent = status.recent;
  Json json;
  json["id"] = record.id;
  json["name"] = dag.name.empty() ? record.id : dag.name;
  json["description"] = or_null(dag.description);
  json["owner"] = or_null(dag.owner);
  json["runbook"] = or_null(dag.runbook);
  json["tags"] = dag.tags;
  json["file"] = or_null(record.path);
  json["revision"] = or_null(status.dag.revision);
  json["schedule"] = dag.schedules;
  json["timezone"] = dag.timezone;
  json["after"] = dag.after;
  json["watch"] = or_null(dag.watch);
  json["cumulative"] = is_cumulative(dag);
  json["reads_since"] = std::ranges::any_of(dag.tasks, reads_since);
  json["gaps"] = status.dag.gaps;
  json["waiting_runs"] = status.dag.waiting_runs;
  json["running_runs"] = status.dag.running_runs;
  json["runnable"] = status.dag.is_runnable;
  json["catchup"] = dag.catchup;
  json["catchup_after_pause"] = dag.catchup_after_pause;
  json["params"] = Json::array();
  json["health"] = status.health();
  json["paused"] = record.paused;
  json["error"] = or_null(record.error);
  json["next_run"] = status.dag.next_run;
  json["last_run"] = recent.last ? render(*recent.last) : Json();
  json["last_success"] = record.last_success;
  json["silenced_until"] = record.silenced_until > os::now().wall ? record.silenced_until : std::nullopt;
  json["last_missed"] = recent.last_missed ? render(*recent.last_missed) : Json();
  for (const Param& param : dag.params) json["params"].push_back(render_param(param));
  return json;
}

Json render(const BackfillView& backfill) {
  const BackfillRecord& record = backfill.record;
  Json json{{"id", record.id == 0 ? Json() : Json(record.id)},
            {"dag", record.dag},
            {"state", state_of(backfill)},
            {"cause", or_null(record.cause)},
            {"from", record.first},
            {"to", record.last},
            {"total", record.total},
            {"parallel", record.parallel == 0 ? Json() : Json(record.parallel)},
            {"created_at", record.created_at},
            {"ended_at", record.ended_at},
            {"downstream", backfill.downstream}};
  for (std::size_t state = 0; state < backfill.runs.size(); ++state)
    json["runs"][std::string(name_of(static_cast<RunState>(state)))] = backfill.runs.at(state);
  return json;
}

Json render(const BackfillPlans& plans) {
  Json json = render_plan(plans.at(0));
  Json& downstream = json["downstream_plans"] = Json::array();
  for (const PlannedBackfill& plan : std::span(plans).subspan(1)) downstream.push_back(render_plan(plan));
  return json;
}

// Field by field, which takes half the time of a braced list, and there may be tens of thousands.
Json render(const Gap& gap) {
  Json json;
  json["dag"] = gap.dag;
  json["from"] = gap.first;
  json["to"] = gap.last;
  json["slots"] = gap.slots;
  json["why"] = gap.why;
  json["timezone"] = gap.timezone;
  return json;
}

Json render(const std::optional<RunProgress>& progress) {
  if (!progress) return {{"ended", true}};
  Json json{{"ended", false}, {"state", progress->state}, {"running", Json::array()}, {"asking", progress->asking}};
  for (std::size_t state = 0; state < progress->counts.size(); ++state) {
    json["tasks"][std::string(name_of(static_cast<TaskState>(state)))] = progress->counts.at(state);
  }
  for (const auto& [task, said] : progress->running)
    json["running"].push_back({{"id", task}, {"progress", or_null(said)}});
  return json;
}

Json render(const Incident& incident) {
  return {{"id", incident.id},
          {"kind", incident.kind},
          {"severity", severity_of(incident.kind, incident.trouble)},
          {"dag", or_null(incident.dag)},
          {"group", incident.groups.empty() ? Json() : Json(incident.groups.back().group)},
          {"state", incident.resolved_at ? "resolved" : "open"},
          {"summary", incident.trouble.summary},
          {"cause", or_null(incident.trouble.cause)},
          {"run", incident.trouble.run},
          {"task", or_null(incident.trouble.task_to_show())},
          {"count", incident.count},
          {"opened_at", incident.opened_at},
          {"resolved_at", incident.resolved_at},
          {"acked_until", incident.acked_until}};
}

Json render(const Explanation& explanation) {
  Json steps = Json::array();
  for (const Step& step : explanation.steps) steps.push_back({{"purpose", step.purpose}, {"command", step.command}});
  return {{"text", explanation.text},
          {"log", explanation.log.contains('\n') ? Json(explanation.log) : Json()},
          {"steps", steps}};
}

Json render(const ChannelTest& test) {
  return {{"channel", test.channel}, {"delivered", test.error.empty()}, {"error", or_null(test.error)}};
}

Json render(const CursorView& cursor) {
  return {{"name", cursor.name},   {"value", cursor.value},   {"task", cursor.task},
          {"order", cursor.order}, {"stored", cursor.stored}, {"changed_at", cursor.changed_at}};
}

Json render(const CursorChange& change) {
  return {{"name", change.name}, {"value", change.value},          {"source", change.source},
          {"run", change.run},   {"actor", or_null(change.actor)}, {"at", change.at}};
}

Json render(const MissedSlots& missed) {
  return {{"first", missed.first}, {"last", missed.last}, {"count", missed.count}, {"reason", missed.reason}};
}

Json render(const Action& action) {
  return {{"id", action.id},
          {"at", action.at},
          {"actor", action.actor},
          {"action", action.verb},
          {"dag", or_null(action.dag)},
          {"run", action.run},
          {"detail", or_null(action.detail)}};
}

Json render(const Token& token) {
  return {
      {"name", token.name}, {"role", token.role}, {"created_by", token.created_by}, {"created_at", token.created_at}};
}

}  // namespace dagward::api
