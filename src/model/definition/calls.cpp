#include "dagward/model/definition/calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/params.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward {
namespace {

bool calls(const Dag& caller, const Dag& callee) {
  return std::ranges::any_of(caller.tasks, [&](const Task& task) { return task.extras->call == callee.id; });
}

/// Two ways in which calls and `after` can form a cycle.
enum class CycleOf : std::uint8_t {
  Starts,  ///< A run starts its callees, and the DAGs that have it in `after` and no schedule.
  Waits,   ///< A run waits for its callees, and for the DAGs in its `after`.
};

/// Returns a graph with a task for each DAG, which needs those of the DAGs that a run of it starts or waits for.
Dag graph_of_dags(const std::vector<DagPtr>& dags, CycleOf kind) {
  std::map<std::string_view, TaskIndex> places;
  for (TaskIndex place = 0; place < dags.size(); ++place) places.emplace(dags[place]->id, place);
  Dag graph;
  graph.tasks.resize(dags.size());
  for (TaskIndex place = 0; place < dags.size(); ++place) {
    for (const Task& task : dags[place]->tasks) {
      if (const auto callee = task.extras->call.empty() ? places.end() : places.find(task.extras->call);
          callee != places.end())
        graph.tasks[place].needs.push_back(callee->second);
    }
  }
  for (TaskIndex place = 0; place < dags.size(); ++place) {
    for (const std::string& id : dags[place]->after) {
      const auto leader = places.find(id);
      if (leader == places.end()) continue;
      if (kind == CycleOf::Waits) {
        graph.tasks[place].needs.push_back(leader->second);
      } else if (dags[place]->schedules.empty()) {
        graph.tasks[leader->second].needs.push_back(place);
      }
    }
  }
  return graph;
}

void add_cycles(const std::vector<DagPtr>& dags, CycleOf kind, std::map<std::string, std::string>& sentences) {
  const bool is_wait = kind == CycleOf::Waits;
  for (const std::vector<TaskIndex>& cycle : cycles_of(graph_of_dags(dags, kind))) {
    std::string path = dags[cycle.front()]->id;
    std::vector<std::string> callers;
    for (std::size_t step = 1; step < cycle.size(); ++step) {
      const Dag& from = *dags[cycle[step - 1]];
      const Dag& to = *dags[cycle[step]];
      const bool is_call = calls(from, to);
      path += " -> " + to.id;
      if (is_call) {
        callers.push_back(from.id);
      } else {
        path += is_wait ? fmt::format(" (by the 'after' of {})", from.id) : " (by its 'after')";
      }
    }
    for (const std::string& id : callers)
      sentences.emplace(id, (is_wait ? "'dag' would wait for ever: " : "'dag' forms a cycle: ") + one_line(path));
  }
}

}  // namespace

std::map<std::string, std::string> call_cycles(const std::vector<DagPtr>& dags) {
  const auto has_call = [](const DagPtr& dag) {
    return std::ranges::any_of(dag->tasks, [](const Task& task) { return !task.extras->call.empty(); });
  };
  std::map<std::string, std::string> sentences;
  if (std::ranges::none_of(dags, has_call)) return sentences;
  add_cycles(dags, CycleOf::Starts, sentences);
  add_cycles(dags, CycleOf::Waits, sentences);
  return sentences;
}

std::optional<std::string> call_problem(const Dag& caller, const Task& task, const Dag& callee) {
  const auto call = [&] { return fmt::format("the task {} calls {}", in_quotes(task.id), in_quotes(callee.id)); };
  for (const auto& [name, value] : task.extras->call_params) {
    const auto param = std::ranges::find(callee.params, name, &Param::name);
    if (param == callee.params.end()) {
      std::vector<std::string_view> known;
      known.reserve(callee.params.size());
      for (const Param& each : callee.params) known.emplace_back(each.name);
      return fmt::format("{}, which has no param {}{}", call(), in_quotes(name), did_you_mean(name, known));
    }
    if (const auto problem = has_reference(value) ? std::nullopt : param_value_problem(*param, value))
      return fmt::format("{}, whose param {} {}", call(), in_quotes(name), *problem);
  }
  for (const Param& param : callee.params) {
    if (!param.fallback && !task.extras->call_params.contains(param.name) &&
        std::ranges::find(caller.params, param.name, &Param::name) == caller.params.end())
      return fmt::format("{}, which requires the param {}; give it under the task's 'params'", call(),
                         in_quotes(param.name));
  }
  const auto has_one_cursor = [](const Task& each) { return each.extras->cursor && !is_made_at_run_time(each); };
  if (task.fans_out() && std::ranges::any_of(callee.tasks, has_one_cursor)) {
    return call() + " once for each item, and all those runs would share its cursors; put the matrix into that DAG";
  }
  if (!callee.watch.empty()) return call() + ", which has 'watch', and so runs only for a file";
  return std::nullopt;
}

std::map<std::string, std::string> call_problems(const std::vector<DagPtr>& dags) {
  std::map<std::string, std::string> problems = call_cycles(dags);
  std::map<std::string_view, const Dag*> by_id;
  for (const DagPtr& dag : dags) by_id.emplace(dag->id, dag.get());
  for (const DagPtr& dag : dags) {
    for (const Task& task : dag->tasks) {
      const auto callee = task.extras->call.empty() ? by_id.end() : by_id.find(task.extras->call);
      if (callee == by_id.end()) continue;
      if (auto problem = call_problem(*dag, task, *callee->second)) problems.try_emplace(dag->id, std::move(*problem));
    }
  }
  return problems;
}

}  // namespace dagward
