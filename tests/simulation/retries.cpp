// The auditor's rules on retries and backfills that meet a changed file, or a folder that has lost its files.

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {
namespace {

std::set<std::string> needs_of(const Dag& dag, const Task& task) {
  std::set<std::string> ids;
  for (const TaskIndex need : task.needs) ids.insert(dag.tasks[need].id);
  return ids;
}

auto graph_of(const Dag& dag) {
  std::map<std::string, std::set<std::string>> graph;
  for (const Task& task : dag.tasks) graph[task.id] = needs_of(dag, task);
  return graph;
}

}  // namespace

void Auditor::check_retries(const Changes& changes) const {
  for (const Action& action : changes.actions) {
    const DagPtr present = action.verb == "retry" ? present_definition(*action.run) : nullptr;
    require(!present || graph_of(*present) == graph_of(store_.definition(*action.run)),
            "a retry has the tasks and needs of the present file");
  }
  for (const RunRecord& run : changes.runs) {
    if (run.state != RunState::Success) continue;
    for (const TaskRecord& task : store_.run(run.id).tasks) {
      const AttemptKey last{run.id, task.index, task.attempts};
      if (!task.is_listed() || !task.has_run() || store_.attempts.at(last).state != TaskState::Success) continue;
      const auto needs = needs_of(store_.definition(run.id), spec({run.id, task.index}));
      require(std::ranges::includes(waited_for_.at(last), needs),
              "a success is kept only if it followed all its needs");
    }
  }
}

void Auditor::check_start_after_change(const Launch& launch) {
  const TaskKey key{launch.key.run, launch.key.task};
  const Dag& dag = store_.definition(key.run);
  waited_for_[launch.key] = needs_of(dag, spec(key));
  for (const Param& param : dag.params) {
    const auto value = launch.variables.find("PARAM_P");
    require(value != launch.variables.end() && std::ranges::count(param.choices, value->second) > 0,
            "no task runs with a param that its file refuses");
  }
  lost_files_.erase(key);
  if (spec(key).when == When::Always || spec(key).when == When::Failure) return;
  for (const TaskRecord* need : needed(key)) {
    require(need->state != TaskState::Success || !lost_files_.contains({key.run, need->index}),
            "no task starts without the files that its needs left");
  }
}

void Auditor::files_lost(RunId run, const std::set<TaskIndex>& tasks) {
  lost_files_.erase(lost_files_.lower_bound({run}), lost_files_.lower_bound({run + 1}));
  for (const TaskIndex task : tasks) lost_files_.insert({run, task});
}

}  // namespace dagward::test
