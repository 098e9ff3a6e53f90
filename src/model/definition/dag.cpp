#include "dagward/model/definition/dag.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward {

Successors successors_of(const Dag& dag) {
  Successors successors(dag.tasks.size());
  for (TaskIndex task = 0; task < dag.tasks.size(); ++task) {
    for (const TaskIndex need : dag.tasks[task].needs) successors[need].push_back(task);
  }
  return successors;
}

std::vector<TaskIndex> topological_order(const Dag& dag, const Successors& successors) {
  std::vector<TaskIndex> order;
  std::vector<std::size_t> open_needs(dag.tasks.size());
  for (TaskIndex task = 0; task < dag.tasks.size(); ++task) {
    open_needs[task] = dag.tasks[task].needs.size();
    if (open_needs[task] == 0) order.push_back(task);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const TaskIndex next : successors[order[done]]) {
      if (--open_needs[next] == 0) order.push_back(next);
    }
  }
  return order;
}

// Every task that the ordering leaves out needs another task that it leaves out, so following such needs must lead into
// a cycle.
std::vector<std::vector<TaskIndex>> cycles_of(const Dag& dag) {
  constexpr TaskIndex kUnseen = ~TaskIndex{};
  constexpr TaskIndex kOrdered = kUnseen - 1;
  std::vector<TaskIndex> walk_of(dag.tasks.size(), kUnseen);
  for (const TaskIndex task : topological_order(dag, successors_of(dag))) walk_of[task] = kOrdered;
  const auto step = [&](TaskIndex task) {
    return *std::ranges::find_if(dag.tasks[task].needs, [&](TaskIndex need) { return walk_of[need] != kOrdered; });
  };
  std::vector<std::vector<TaskIndex>> cycles;
  for (TaskIndex start = 0; start < dag.tasks.size(); ++start) {
    if (walk_of[start] != kUnseen) continue;
    TaskIndex task = start;
    for (; walk_of[task] == kUnseen; task = step(task)) walk_of[task] = start;
    if (walk_of[task] != start) continue;
    std::vector<TaskIndex>& path = cycles.emplace_back(1, task);
    while (path.size() == 1 || path.back() != task) path.push_back(step(path.back()));
  }
  return cycles;
}

std::map<std::string, std::string> after_cycles(const std::vector<DagPtr>& dags) {
  std::map<std::string_view, TaskIndex> places;
  std::vector<const Dag*> followers;
  for (const DagPtr& dag : dags) {
    if (!dag->after.empty() && places.emplace(dag->id, followers.size()).second) followers.push_back(dag.get());
  }
  Dag graph;
  for (const Dag* dag : followers) {
    Task& node = graph.tasks.emplace_back();
    for (const std::string& id : dag->after) {
      if (const auto place = places.find(id); place != places.end()) node.needs.push_back(place->second);
    }
  }
  std::map<std::string, std::string> paths;
  for (const std::vector<TaskIndex>& cycle : cycles_of(graph)) {
    std::vector<std::string_view> ids;
    ids.reserve(cycle.size());
    for (const TaskIndex place : cycle) ids.emplace_back(followers[place]->id);
    const std::string path = one_line(fmt::to_string(fmt::join(ids, " -> ")));
    for (const std::string_view id : ids) paths.emplace(id, path);
  }
  return paths;
}

void append_task(std::vector<Task>& tasks, Task task) {
  task.extras.share_if_equal(tasks.empty() ? Shared<TaskExtras>() : tasks.back().extras);
  tasks.push_back(std::move(task));
}

bool has_cursors(const Dag& dag) {
  return std::ranges::any_of(dag.tasks, [](const Task& task) { return task.extras->cursor.has_value(); });
}

bool names_variable(const Task& task, std::string_view name) {
  // Code that reads a variable has one of these before its name, and a comment has a space.
  const auto has_name = [&](const std::string& text) {
    return std::ranges::any_of(std::string_view("${\"'."),
                               [&](char before) { return text.contains(before + std::string(name)); });
  };
  return has_name(task.script) || std::ranges::any_of(task.argv, has_name);
}

bool reads_since(const Task& task) { return names_variable(task, "DAGWARD_SINCE"); }

Duration retry_delay_after(const Task& task, int failures) {
  Duration delay = task.retry_delay;
  for (int i = 1; i < failures && delay > 0s && delay < task.max_retry_delay; ++i) delay *= 2;
  return std::min(delay, task.max_retry_delay);
}

Variables secrets_of(const Dag& dag, const Task& task) {
  Variables secrets;
  const auto add = [&](const auto& level) {
    for (const std::string& variable : level.secrets) secrets[variable] = variable;
    for (const auto& [variable, name] : level.secret_names) secrets[variable] = name;
  };
  add(dag);
  add(*task.extras);
  return secrets;
}

std::int64_t source_checksum(const Dag& dag) {
  return static_cast<std::int64_t>(checksum(dag.source + dag.resolved) | 1U);
}

std::string run_timeout_cause(const Dag& dag) {
  return "the run passed its timeout of " + format_duration(dag.timeout);
}

}  // namespace dagward
