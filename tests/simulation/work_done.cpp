// The auditor's rules on which work counts as done.

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {
namespace {

bool is_skipped(const TaskRecord* record) { return record->state == TaskState::Skipped; }

bool only_gathers(const Task& task) {
  return task.script.empty() && task.extras->approval.empty() && task.extras->call.empty();
}

bool had_turn(const TaskRecord* record) { return record->attempts > record->earlier_attempts || record->opened; }

}  // namespace

// NOLINTBEGIN(misc-no-recursion): these DAGs are small.
bool Auditor::is_unneeded(const TaskRecord& record) const {
  if (!is_skipped(&record) || had_turn(&record)) return false;
  const Task& task = spec({record.run, record.index});
  return task.when == When::Failure || std::ranges::any_of(task.needs, [&](TaskIndex need) {
           return std::ranges::all_of(linked(record, need), [&](const TaskRecord* each) { return is_unneeded(*each); });
         });
}

bool Auditor::is_done(const TaskRecord& record) const {
  const TaskKey key{record.run, record.index};
  if (!is_skipped(&record)) return record.state == TaskState::Success && (!record.child || record.cause.empty());
  if (had_turn(&record)) return spec(key).allow_skip || (spec(key).fans_out() && !record.part_of);
  bool has_cause = false;
  for (const TaskIndex need : spec(key).needs) {
    const auto above = linked(record, need);
    if (std::ranges::none_of(above, is_skipped)) continue;
    has_cause = true;
    if (!std::ranges::all_of(above, [&](const TaskRecord* each) { return is_skipped(each) && is_done(*each); }))
      return false;
  }
  return has_cause;
}

bool Auditor::is_loaded(const TaskRecord& record) const {
  if (is_unneeded(record)) return true;
  const auto& tasks = store_.definition(record.run).tasks;
  for (TaskIndex other = 0; other < tasks.size(); ++other) {
    if (std::ranges::count(tasks[other].needs, record.spec()) == 0) continue;
    if (!std::ranges::all_of(linked(record, other), [&](const TaskRecord* each) { return is_loaded(*each); }))
      return false;
  }
  return is_done(record);
}

bool Auditor::leads_to_skip(const TaskRecord& record, bool by_own_choice) const {
  const auto& tasks = store_.definition(record.run).tasks;
  const auto is_such_a_skip = [&](const TaskRecord* each) {
    return is_skipped(each) && had_turn(each) == by_own_choice;
  };
  for (TaskIndex other = 0; other < tasks.size(); ++other) {
    if (std::ranges::count(tasks[other].needs, record.spec()) == 0) continue;
    const auto below = linked(record, other);
    // Along `each`, the skip of a single item counts.
    const bool is_by_item = tasks[other].each || std::ranges::count(tasks, std::optional(other), &Task::each) > 0;
    for (const TaskRecord* each : below) {
      const bool skips = is_by_item ? is_such_a_skip(each) : std::ranges::all_of(below, is_such_a_skip);
      if (!is_unneeded(*each) && (skips || leads_to_skip(*each, by_own_choice))) return true;
    }
  }
  return false;
}

bool Auditor::has_worked(TaskKey task) const {
  if (only_gathers(spec(task)) && store_.tasks.at(task).state == TaskState::Success)
    return std::ranges::any_of(spec(task).needs, [&](TaskIndex need) { return has_worked({task.run, need}); });
  const auto all = members(task);
  if (spec(task).each)
    return std::ranges::all_of(all, [&](const TaskRecord* each) { return !is_skipped(each) || is_done(*each); });
  return !std::ranges::all_of(all, is_skipped) ||
         std::ranges::all_of(all, [&](const TaskRecord* each) { return is_done(*each); });
}

bool Auditor::follows_handler(TaskKey task) const {
  return spec(task).when == When::Always || spec(task).when == When::Failure ||
         std::ranges::any_of(spec(task).needs, [&](TaskIndex need) { return follows_handler({task.run, need}); });
}
// NOLINTEND(misc-no-recursion)

// A skip excuses the data of a task only if the skip was decided downstream of that task.
bool Auditor::may_pass_data(const TaskRecord& record) const {
  return is_loaded(record) && (is_skipped(&record) || !leads_to_skip(record, false) || leads_to_skip(record, true));
}

void Auditor::check_work_was_done(const RunRecord& run) const {
  const auto& tasks = store_.definition(run.id).tasks;
  std::set<TaskIndex> last;
  bool some_task_ran = false;
  for (TaskIndex task = 0; task < tasks.size(); ++task) {
    if (follows_handler({run.id, task})) continue;
    last.insert(task);
    some_task_ran =
        some_task_ran || (!only_gathers(tasks[task]) && !std::ranges::all_of(members({run.id, task}), is_skipped));
  }
  for (const TaskIndex task : std::set(last)) {
    for (const TaskIndex need : tasks[task].needs) last.erase(need);
  }
  const bool last_task_worked = std::ranges::any_of(last, [&](TaskIndex task) { return has_worked({run.id, task}); });
  require((run.state == RunState::Success) == (some_task_ran && last_task_worked),
          "a run without a failure is green exactly if one of its last tasks got its work done");
}

}  // namespace dagward::test
