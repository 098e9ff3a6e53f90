#include "engine/retry/lost_files.hpp"

#include <algorithm>

#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

/// Returns whether the record's attempt left files that the folder has lost, or nothing if that cannot be told.
std::optional<bool> lost_its_files(const TaskRecord& record, RunFolder folder) {
  // Dagward 0.1 did not note whether a task left files.
  const bool may_have = folder == RunFolder::Gone && record.state == TaskState::Success && record.has_run();
  return record.left_files ? record.left_files : may_have ? std::optional(true) : std::nullopt;
}

}  // namespace

std::vector<std::string> choose_to_remake_files(const StoredRun& run, RunFolder folder, TasksToRerun& chosen) {
  if (folder == RunFolder::HasFiles) return {};
  const std::vector<Task>& specs = run.definition->tasks;
  const Successors successors = successors_of(*run.definition);
  std::vector<std::optional<bool>> has_lost(specs.size());
  std::vector<bool> runs_again(specs.size());
  for (const TaskRecord& record : run.tasks) {
    const TaskIndex task = record.spec();
    if (chosen[record.index]) runs_again[task] = true;
    if (!chosen[record.index] && !chosen[task] && record.is_listed())
      has_lost[task] = std::max(has_lost[task], lost_its_files(record, folder));
  }
  std::vector<bool> follows_handler(specs.size());
  for (const TaskIndex task : topological_order(*run.definition, successors)) {
    follows_handler[task] = is_handler(specs[task]) || std::ranges::any_of(specs[task].needs, [&](TaskIndex need) {
                              return follows_handler[need];
                            });
  }

  // When a task runs again, so do the tasks downstream of it, and each of those needs its own input files in turn.
  std::vector<std::string> remade;
  std::vector<TaskIndex> starting;
  std::vector<TaskIndex> needing;
  std::vector<bool> was_asked(specs.size());
  for (TaskIndex task = 0; task < specs.size(); ++task) {
    if (runs_again[task]) starting.push_back(task);
  }
  const auto start = [&](TaskIndex task) {
    if (!runs_again[task]) starting.push_back(task);
    runs_again[task] = true;
  };
  while (!starting.empty() || !needing.empty()) {
    if (!starting.empty()) {
      const TaskIndex task = starting.back();
      starting.pop_back();
      std::ranges::for_each(successors[task], start);
      if (!follows_handler[task]) std::ranges::copy(specs[task].needs, std::back_inserter(needing));
      continue;
    }
    const TaskIndex need = needing.back();
    needing.pop_back();
    if (was_asked[need]) continue;
    was_asked[need] = true;
    if (!has_lost[need]) {
      std::ranges::copy(specs[need].needs, std::back_inserter(needing));
    } else if (*has_lost[need]) {
      chosen[need] = true;
      remade.push_back(specs[need].id);
      start(need);
    }
  }
  return remade;
}

}  // namespace dagward::engine
