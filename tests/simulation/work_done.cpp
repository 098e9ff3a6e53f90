// The auditor's rules on which work counts as done.

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {
namespace {

bool is_skipped(const TaskRecord* record) { return record->state == TaskState::Skipped; }

bool had_turn(const TaskRecord* record) { return record->attempts > record->earlier_attempts || record->opened; }

}  // namespace

// NOLINTBEGIN(misc-no-recursion): these DAGs are small.
bool Auditor::is_unneeded(TaskKey task) const {
  for (const TaskRecord* record : members(task)) {
    if (!is_skipped(record) || had_turn(record)) return false;
  }
  return spec(task).when == When::Failure ||
         std::ranges::any_of(spec(task).needs, [&](TaskIndex need) { return is_unneeded({task.run, need}); });
}

bool Auditor::is_done(const TaskRecord& record) const {
  const TaskKey key{record.run, record.index};
  if (!is_skipped(&record)) return record.state == TaskState::Success;
  if (had_turn(&record)) return spec(key).allow_skip || (spec(key).fans_out() && !record.part_of);
  bool has_cause = false;
  for (const TaskIndex need : spec(key).needs) {
    const auto above = members({key.run, need});
    if (std::ranges::none_of(above, is_skipped)) continue;
    has_cause = true;
    if (!std::ranges::all_of(above, [&](const TaskRecord* each) { return is_skipped(each) && is_done(*each); }))
      return false;
  }
  return has_cause;
}

bool Auditor::is_followed_by_loaded(TaskKey task) const {
  const auto& tasks = store_.definition(task.run).tasks;
  for (TaskIndex other = 0; other < tasks.size(); ++other) {
    if (std::ranges::count(tasks[other].needs, task.task) == 0) continue;
    if (!std::ranges::all_of(members({task.run, other}), [&](const TaskRecord* each) { return is_loaded(*each); }))
      return false;
  }
  return true;
}

bool Auditor::is_loaded(const TaskRecord& record) const {
  const TaskKey task{record.run, record.spec()};
  return is_unneeded(task) || (is_done(record) && is_followed_by_loaded(task));
}

bool Auditor::leads_to_skip(TaskKey task, bool by_own_choice) const {
  const auto& tasks = store_.definition(task.run).tasks;
  const auto is_such_a_skip = [&](const TaskRecord* each) {
    return is_skipped(each) && had_turn(each) == by_own_choice;
  };
  for (TaskIndex other = 0; other < tasks.size(); ++other) {
    const TaskKey below{task.run, other};
    if (std::ranges::count(tasks[other].needs, task.task) == 0 || is_unneeded(below)) continue;
    if (std::ranges::all_of(members(below), is_such_a_skip) || leads_to_skip(below, by_own_choice)) return true;
  }
  return false;
}

bool Auditor::follows_handler(TaskKey task) const {
  return spec(task).when == When::Always || spec(task).when == When::Failure ||
         std::ranges::any_of(spec(task).needs, [&](TaskIndex need) { return follows_handler({task.run, need}); });
}
// NOLINTEND(misc-no-recursion)

// A skip excuses the data of a task only if the skip was decided downstream of that task.
bool Auditor::may_pass_data(const TaskRecord& record) const {
  const TaskKey task{record.run, record.spec()};
  return is_loaded(record) && (is_skipped(&record) || !leads_to_skip(task, false) || leads_to_skip(task, true));
}

void Auditor::check_work_was_done(const RunRecord& run) const {
  const auto& tasks = store_.definition(run.id).tasks;
  std::set<TaskIndex> last;
  bool some_task_ran = false;
  for (TaskIndex task = 0; task < tasks.size(); ++task) {
    if (follows_handler({run.id, task})) continue;
    last.insert(task);
    some_task_ran = some_task_ran || !std::ranges::all_of(members({run.id, task}), is_skipped);
  }
  for (const TaskIndex task : std::set(last)) {
    for (const TaskIndex need : tasks[task].needs) last.erase(need);
  }
  const bool last_task_worked = std::ranges::any_of(last, [&](TaskIndex task) {
    return std::ranges::any_of(members({run.id, task}),
                               [&](const TaskRecord* each) { return !is_skipped(each) || is_done(*each); });
  });
  require((run.state == RunState::Success) == (some_task_ran && last_task_worked),
          "a run without a failure is green exactly if one of its last tasks got its work done");
}

}  // namespace dagward::test
