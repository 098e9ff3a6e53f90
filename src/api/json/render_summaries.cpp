// The JSON of the web page's views.

#include <fmt/compile.h>

#include <ranges>

#include "api/json/render_runs.hpp"

namespace dagward::api {
namespace {

constexpr std::size_t kMostTasksOfHistory = 200;
constexpr std::size_t kMostOutputsOfHistory = 20;

Json render_counts(const TaskCounts& counts) {
  Json json = Json::object();
  for (std::size_t state = 0; state < counts.size(); ++state) {
    if (counts.at(state) > 0) json[std::string(name_of(static_cast<TaskState>(state)))] = counts.at(state);
  }
  return json;
}

Json render_outline(const TaskOutline& task) {
  return {{"id", task.id}, {"needs", task.needs}, {"fan_out", task.fans_out}};
}

std::string time_text(const std::optional<Time>& time) { return time ? '"' + format_time(*time) + '"' : "null"; }

/// There may be 50,000, and a tree of JSON values for each would be most of the request's time. No field needs escapes.
void append_run(std::string& text, const RunListEntry& run) {
  const std::optional<Duration>& taken = run.taken.ended;
  fmt::format_to(
      std::back_inserter(text),
      FMT_COMPILE(R"({{"id":{},"state":"{}","started_at":{},"ended_at":{},"seconds":{},"running_since":{}}})"), run.id,
      name_of(run.state), time_text(run.started_at), time_text(run.ended_at),
      taken ? fmt::to_string(std::chrono::duration<double>(*taken).count()) : "null",
      time_text(run.taken.running_since));
}

}  // namespace

std::string render_dags(std::span<const ListedDag> dags) {
  std::string text = "[";
  for (const ListedDag& dag : dags) {
    if (text.back() != '[') text += ',';
    text += json_text(render(dag.status));
    if (!dag.recent) continue;
    text.back() = ',';
    text += R"("recent_runs":[)";
    for (const RunListEntry& run : *dag.recent) {
      if (text.back() != '[') text += ',';
      append_run(text, run);
    }
    text += "]}";
  }
  return text += "]\n";
}

Json render(const DagDetail& detail) {
  const DagView& dag = detail.status.dag;
  const Outline outline = dag.definition ? outline_of(*dag.definition) : Outline();
  Json json = render(detail.status);
  json.update({{"retired_at", dag.record.retired_at},
               {"source", dag.definition ? Json(dag.definition->source) : Json()},
               {"resolved", dag.definition ? or_null(dag.definition->resolved) : Json()},
               {"broken_source", detail.broken_source},
               {"task_count", outline.task_count},
               {"tasks", Json::array()}});
  for (const TaskOutline& task : outline.tasks) json["tasks"].push_back(render_outline(task));
  return json;
}

Json render(const ListedMissedSlots& listed) {
  Json json = render(listed.missed);
  json["gaps"] = listed.gaps;
  return json;
}

Json render(const ListedIncident& listed) {
  const std::vector<Membership>& groups = listed.incident.groups;
  Json json = render(listed.incident);
  json["group_cause"] = groups.empty() ? Json() : or_null(groups.back().cause);
  json["notes"] = listed.incident.trouble.notes;
  json["acked"] = listed.is_acked;
  json["silenced_until"] = listed.silenced_until;
  return json;
}

Json render(const RunSummary& run) {
  Json json = render(run.record);
  json["more_tasks"] = run.tasks.size() > kMostTasksOfHistory;
  Json& tasks = json["tasks"] = Json::array();
  for (const TaskSummary& task : std::views::take(run.tasks, kMostTasksOfHistory)) {
    Json outputs = Json::object();
    for (const auto& [name, value] : std::views::take(task.outputs, kMostOutputsOfHistory)) outputs[name] = value;
    tasks.push_back({{"id", task.id},
                     {"counts", render_counts(task.counts)},
                     {"seconds", task.longest ? Json(std::chrono::duration<double>(*task.longest).count()) : Json()},
                     {"peak_memory_bytes", task.peak_memory},
                     {"outputs", std::move(outputs)}});
  }
  return json;
}

Json render(const RunGraph& graph) {
  const RunSummary& run = graph.summary;
  Json json = render(run.record);
  json.update({{"actions", render(graph.actions)},
               {"counts", render_counts(run.counts)},
               {"task_count", graph.outline->task_count},
               {"nodes", Json::array()}});
  for (std::size_t index = 0; index < run.tasks.size(); ++index) {
    const TaskSummary& task = run.tasks[index];
    json["nodes"]
        .emplace_back(render_outline(graph.outline->tasks.at(index)))
        .update({{"counts", render_counts(task.counts)}, {"started_at", task.started_at}, {"ended_at", task.ended_at}});
  }
  add_page_details(graph, json);
  return json;
}

Json render(const TaskPage& page) {
  Json json{{"total", page.total}, {"tasks", Json::array()}};
  for (const TaskView& task : page.tasks) json["tasks"].push_back(render(task.record, task.attempts));
  return json;
}

Json render(const ChangeNotice& news) {
  return {{"all", news.all}, {"dags", news.dags}, {"runs", news.runs}, {"incidents", news.incidents}};
}

}  // namespace dagward::api
