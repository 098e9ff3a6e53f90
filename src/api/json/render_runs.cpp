// The JSON of runs, and of their tasks and attempts.

#include "api/json/render_runs.hpp"

#include <algorithm>
#include <ranges>

#include "dagward/model/definition/instances.hpp"

namespace dagward::api {
namespace {

Json render_pod(const PodHandle& pod) {
  return {{"namespace", pod.name_space}, {"name", pod.name}, {"node", pod.node}};
}

Json render_attempt(const AttemptRecord& attempt) {
  Json json{{"number", attempt.number},
            {"state", attempt.state},
            {"reason", attempt.reason},
            {"cause", or_null(attempt.cause)},
            {"exit_code", attempt.exit_code},
            {"signal", attempt.signal},
            {"started_at", attempt.started_at},
            {"ended_at", attempt.ended_at},
            {"seconds", seconds_in(time_taken(Round{attempt.started_at, attempt.ended_at}))},
            {"image_digest", attempt.image_digest},
            {"pod", attempt.pod ? render_pod(*attempt.pod) : Json()},
            {"obstacle", or_null(attempt.obstacle)},
            {"peak_memory_bytes", attempt.peak_memory},
            {"cpu_seconds", seconds_in({attempt.cpu_time})},
            {"log_bytes", attempt.ended_at ? Json(attempt.log_size) : Json()}};
  if (attempt.says_not_yet) json["not_yet"] = true;
  return json;
}

/// Gives the id of the first task whose failure fails the run, which is the one that the run's cause names.
Json first_failed_task(const auto& tasks) {
  const TaskRecord* first = nullptr;
  for (const TaskRecord& task : tasks) {
    const bool fails_run = task.state == TaskState::Failed && task.is_listed() && !task.is_allowed_failure;
    if (fails_run && (first == nullptr || task.index < first->index)) first = &task;
  }
  return first == nullptr ? Json() : Json(first->id);
}

/// Gives who has cancelled the run's present round. It gives null if the run stops with its caller or its backfill.
Json canceller_of(const RunRecord& run, std::span<const Action> actions) {
  if (run.halt < Halt::Cancel) return {};
  for (const Action& action : std::views::reverse(actions)) {
    const bool is_of_earlier_round = !run.earlier_rounds.empty() && action.at <= run.earlier_rounds.back().end;
    if (is_of_earlier_round || action.verb == "retry") break;
    if (action.verb == "cancel") return action.actor;
  }
  return {};
}

Json render_with_actions(const RunRecord& run, const auto& tasks, const std::vector<Action>& actions) {
  Json json = render(run);
  json.update({{"actions", render(actions)},
               {"failed_task", first_failed_task(tasks)},
               {"cancelled_by", canceller_of(run, actions)}});
  return json;
}

Json render_notable(const NotableTask& task) { return {{"task", task.id}, {"why", task.why}}; }

Json render_linked(const LinkedRun& run) {
  return {{"id", run.id}, {"dag", run.dag}, {"state", run.state}, {"task", run.task}};
}

}  // namespace

Json seconds_in(const TimeTaken& taken) {
  return taken.ended ? Json(std::chrono::duration<double>(*taken.ended).count()) : Json();
}

// Field by field, which takes half the time of a braced list, and a list of DAGs has one for each.
Json render(const RunRecord& run) {
  const TimeTaken taken = time_taken(run);
  Json json;
  json["id"] = run.id;
  json["dag"] = run.dag;
  json["state"] = run.state;
  json["stopping"] = has_ended(run.state) ? std::nullopt : run.halt;
  json["trigger"] = run.trigger;
  json["params"] = run.params;
  json["key"] = run.key;
  json["backfill"] = run.backfill;
  json["slot"] = run.is_for_slot || run.backfill ? Json(run.interval_end) : Json();
  json["file"] = run.file;
  json["parent"] = run.parent;
  json["revision"] = or_null(run.tree.revision);
  json["reason"] = run.reason;
  json["cause"] = or_null(run.cause);
  json["interval_start"] = run.interval_start;
  json["interval_end"] = run.interval_end;
  json["created_at"] = run.created_at;
  json["first_started_at"] = run.earlier_rounds.empty() ? run.started_at : run.earlier_rounds.front().start;
  json["started_at"] = run.started_at;
  json["ended_at"] = run.ended_at;
  json["seconds"] = seconds_in(taken);
  json["running_since"] = taken.running_since;
  return json;
}

// A run may list 100,000 tasks, so a field that says nothing is left out.
Json render(const TaskRecord& task, std::span<const AttemptRecord> attempts) {
  Json json{{"id", task.id},           {"state", task.state},
            {"reason", task.reason},   {"cause", or_null(task.cause)},
            {"outputs", task.outputs}, {"attempts", Json::array()}};
  for (const AttemptRecord& attempt : attempts) json["attempts"].push_back(render_attempt(attempt));
  const TimeTaken taken = time_taken(task, attempts);
  if (taken.ended) json["seconds"] = seconds_in(taken);
  if (taken.running_since) json["running_since"] = taken.running_since;
  if (task.is_allowed_failure) json["allowed_failure"] = true;
  if (task.part_of) json["task"] = family_of(task.id);
  if (task.waits_for) json["waits_for"] = task.waits_for;
  if (task.child) json["child"] = task.child;
  if (task.wait_until) json["wait_until"] = task.wait_until->wall;
  if (!task.question.empty()) json["question"] = task.question;
  if (task.retry_at) json["retry_at"] = task.retry_at->wall;
  if (!task.cursor_name.empty())
    json["cursor"] = {{"name", task.cursor_name}, {"read", task.cursor_read}, {"write", task.cursor_write}};
  for (const Decision& decision : task.decisions)
    json["decisions"].push_back({{"action", decision.kind}, {"actor", decision.actor}, {"at", decision.at}});
  return json;
}

Json render(const TaskView& task) {
  const TaskRecord& record = task.record;
  Json json = render(record, task.attempts);
  json.update({{"excerpt", or_null(record.excerpt)},
               {"earlier_attempts", record.earlier_attempts},
               {"can_mark", task.can_mark},
               {"can_run_again", task.can_run_again}});
  for (std::size_t place = 0; const AttemptRecord& attempt : task.attempts) {
    // The task has the outputs of its present attempt in full, and already while the attempt runs.
    const bool is_present = record.has_run() && attempt.number == record.attempts;
    json["attempts"][place++]["outputs"] = is_present ? record.outputs : attempt.outputs;
  }
  return json;
}

std::string render_run(const RunDetail& detail) {
  const StoredRun& run = detail.run;
  std::string text = json_text(render_with_actions(run.record, run.tasks, detail.actions));
  // About what it will take, since growing by doubling would hold it twice.
  text.reserve(text.size() + (run.tasks.size() * 180) + (run.attempts.size() * 340));
  text.back() = ',';
  text += R"("tasks":[)";
  for (const TaskIndex index : listed_tasks(run)) {
    const Json task = render(run.tasks[index], std::ranges::equal_range(run.attempts, index, {}, &AttemptRecord::task));
    if (text.back() != '[') text += ',';
    text += json_text(task);
  }
  text += "]}\n";
  return text;
}

Json render(const AbridgedRun& run) {
  Json json = render_with_actions(run.record, run.tasks, run.actions);
  json.update({{"tasks", Json::array()}, {"left_out", Json::object()}});
  for (const TaskRecord& task : run.tasks)
    json["tasks"].push_back(render(task, std::ranges::equal_range(run.attempts, task.index, {}, &AttemptRecord::task)));
  for (const auto& [state, count] : run.left_out) json["left_out"][std::string(name_of(state))] = count;
  return json;
}

void add_page_details(const RunGraph& graph, Json& json) {
  const RunRecord& run = graph.summary.record;
  const RunPageDetails& details = graph.details;
  json.update({{"timezone", details.timezone},
               {"notable", render_notable(details.notable)},
               {"failed_task", details.notable.why == Attention::Failed ? Json(details.notable.id) : Json()},
               {"cancelled_by", canceller_of(run, graph.actions)},
               {"can_retry", has_ended(run.state) && run.state != RunState::Success},
               {"rounds", Json::array()},
               {"caller", details.caller ? render_linked(*details.caller) : Json()},
               {"child_count", details.child_count},
               {"children", Json::array()}});
  for (const Round& round : rounds_of(run))
    json["rounds"].push_back({{"started_at", round.started_at}, {"ended_at", round.ended_at}});
  for (const LinkedRun& child : details.children) json["children"].push_back(render_linked(child));
  for (std::size_t index = 0; Json & node : json["nodes"]) {
    const NodeDetails& of_node = details.nodes.at(index++);
    node.update({{"notable", render_notable(of_node.notable)},
                 {"allowed_failures", of_node.allowed_failures},
                 {"seconds", seconds_in(of_node.taken)},
                 {"running_since", of_node.taken.running_since}});
  }
}

}  // namespace dagward::api
