#include "engine/retry/lost_files.hpp"

#include <algorithm>

#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

/// What the records of one task say of the run's folder.
struct FolderUse {
  bool runs_again = false;
  bool removed_files = false;
  std::optional<LeftFiles> left_files;  ///< It covers only the records that keep their results.
};

std::vector<FolderUse> folder_uses(const StoredRun& run, const TasksToRerun& chosen) {
  std::vector<FolderUse> uses(run.definition->tasks.size());
  for (const TaskRecord& record : run.tasks) {
    FolderUse& use = uses[record.spec()];
    use.runs_again = use.runs_again || chosen[record.index];
    use.removed_files = use.removed_files || record.removed_files;
    if (!chosen[record.index] && !chosen[record.spec()] && record.is_listed())
      use.left_files = std::max(use.left_files, record.left_files);
  }
  return uses;
}

bool has_cleanup_removed_files(const StoredRun& run, const TasksToRerun& chosen) {
  const TasksToRerun afresh = with_downstream(run, chosen);
  const std::vector<FolderUse> uses = folder_uses(run, afresh);
  return std::ranges::any_of(run.tasks, [&](const TaskRecord& record) {
    // A clean-up with `each` is taken to remove only the files of its own item.
    const bool is_by_item = run.definition->tasks[record.spec()].each.has_value();
    return record.removed_files && (is_by_item ? afresh[record.index] : uses[record.spec()].runs_again);
  });
}

}  // namespace

std::vector<TaskIndex> mark_lost_files(StoredRun& run, RunFolder folder, const TasksToRerun& chosen) {
  if (folder == RunFolder::HasFiles && !has_cleanup_removed_files(run, chosen)) return {};
  std::vector<TaskIndex> changed;
  for (TaskRecord& record : run.tasks) {
    // Dagward 0.1 did not note whether a task left files.
    const bool may_have = folder == RunFolder::Gone && record.state == TaskState::Success && record.has_run();
    if (record.left_files ? record.left_files != LeftFiles::Present : !may_have) continue;
    record.left_files = LeftFiles::Lost;
    changed.push_back(record.index);
  }
  return changed;
}

std::vector<std::string> choose_to_remake_files(const StoredRun& run, TasksToRerun& chosen) {
  const std::vector<Task>& specs = run.definition->tasks;
  const Successors successors = successors_of(*run.definition);
  std::vector<FolderUse> uses = folder_uses(run, with_downstream(run, chosen));

  // When a task runs again, so do the tasks downstream of it, and each of those needs its own input files in turn.
  std::vector<std::string> remade;
  std::vector<TaskIndex> starting;
  std::vector<TaskIndex> needed;
  std::vector<bool> was_needed(specs.size());
  std::vector<bool> was_started(specs.size());
  const auto start = [&](TaskIndex task) {
    uses[task].left_files.reset();
    if (!was_started[task]) starting.push_back(task);
    was_started[task] = true;
  };
  const auto need_input_of = [&](TaskIndex task) { std::ranges::copy(specs[task].needs, std::back_inserter(needed)); };
  for (TaskIndex task = 0; task < specs.size(); ++task) {
    if (uses[task].runs_again && !is_handler(specs[task])) need_input_of(task);
  }
  while (!starting.empty() || !needed.empty()) {
    if (!starting.empty()) {
      const TaskIndex task = starting.back();
      starting.pop_back();
      std::ranges::for_each(successors[task], start);
      if (!is_handler(specs[task])) need_input_of(task);
      continue;
    }
    const TaskIndex task = needed.back();
    needed.pop_back();
    if (was_needed[task]) continue;
    was_needed[task] = true;
    const FolderUse& use = uses[task];
    const bool has_lost_files = use.left_files == LeftFiles::Lost;
    // Files pass through a task on their way to later ones, unless that task is a clean-up that removes them.
    if ((has_lost_files || !use.left_files) && !use.removed_files) need_input_of(task);
    if (!has_lost_files) continue;
    chosen[task] = true;
    remade.push_back(specs[task].id);
    start(task);
  }
  return remade;
}

}  // namespace dagward::engine
