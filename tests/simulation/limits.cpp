// The auditor's rules on what may run at once, and on what must not be left waiting.

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {

int Auditor::count_live(const std::function<bool(TaskKey)>& is_counted) const {
  int count = 0;
  for (const auto& [key, attempt] : store_.attempts)
    count += !has_ended(attempt.state) && is_counted({key.run, key.task}) ? 1 : 0;
  return count;
}

// A limit that was lowered may be over for a while, so each is checked where something has just started.
void Auditor::check_task_limits(const engine::Limits& limits) const {
  if (new_attempts_.empty()) return;
  Bytes memory = 0;
  std::map<std::string, int> slots;
  const auto can_be_met = [&](const Task& task) {
    return std::ranges::all_of(task.extras->pools,
                               [&](const auto& claim) { return claim.second <= limits.pools.at(claim.first); });
  };
  const int all = count_live([&](TaskKey task) {
    // One that can never have its claim starts only to fail.
    if (!alive_.contains(task) && !can_be_met(spec(task))) return true;
    memory += spec(task).memory;
    for (const auto& [pool, size] : spec(task).extras->pools) slots[pool] += size;
    return true;
  });
  require(all <= limits.workers, "workers is never passed");
  for (const AttemptKey attempt : new_attempts_) {
    const TaskKey started{attempt.run, attempt.task};
    require(limits.start_tasks || (limits.start_cleanups && spec(started).when == When::Always),
            "only a clean-up starts while tasks are held");
    const DagPtr dag = present_definition(started.run);
    const int of_dag =
        count_live([&](TaskKey task) { return store_.runs.at(task.run).dag == store_.runs.at(started.run).dag; });
    require(!dag || dag->max_active_tasks == 0 || of_dag <= dag->max_active_tasks, "max_active_tasks is never passed");
    const int siblings =
        count_live([&](TaskKey task) { return task.run == started.run && &spec(task) == &spec(started); });
    require(spec(started).max_parallel == 0 || siblings <= spec(started).max_parallel, "max_parallel is never passed");
    if (!can_be_met(spec(started))) continue;
    require(spec(started).memory == 0 || memory <= limits.memory_budget, "memory_budget is never passed");
    for (const auto& [pool, size] : spec(started).extras->pools)
      require(slots[pool] <= limits.pools.at(pool), "no pool is passed");
  }
}

void Auditor::check_run_limits() const {
  const auto uses_cursors = [&](RunId run) {
    return !has_cursors_withheld(run) && std::ranges::any_of(store_.definition(run).tasks, [](const Task& task) {
      return task.extras->cursor.has_value();
    });
  };
  for (const RunId id : newly_running_) {
    const RunRecord& started = store_.runs.at(id);
    int alike = 0;
    for (const auto& [other, run] : store_.runs) {
      if (run.state != RunState::Running || run.dag != started.dag) continue;
      alike += run.has_own_limit == started.has_own_limit && (!run.has_own_limit || run.backfill == started.backfill)
                   ? 1
                   : 0;
      require(other == id || !uses_cursors(other) || !uses_cursors(id), "one run has a DAG's cursors at a time");
    }
    if (started.has_own_limit) {
      require(alike <= store_.backfills.at(started.backfill.value()).record.parallel, "--parallel is never passed");
    } else {
      require(!present_definition(id) || alike <= present_definition(id)->max_active_runs,
              "max_active_runs is never passed");
    }
  }
}

/// Whether only a worker is missing.
bool Auditor::could_start(const TaskRecord& task) const {
  const TaskKey key{task.run, task.index};
  if (task.state != TaskState::Pending || task.instances > 0 || store_.runs.at(task.run).state != RunState::Running)
    return false;
  const Task& wanted = spec(key);
  if (!wanted.extras->pools.empty() || wanted.memory > 0 || !wanted.extras->call.empty()) return false;
  if (!std::ranges::all_of(needed(key), [](const TaskRecord* need) { return has_ended(need->state); })) return false;
  const DagPtr dag = present_definition(task.run);
  const int of_dag =
      count_live([&](TaskKey each) { return store_.runs.at(each.run).dag == store_.runs.at(task.run).dag; });
  const int siblings = count_live([&](TaskKey each) { return each.run == task.run && &spec(each) == &wanted; });
  return dag && (dag->max_active_tasks == 0 || of_dag < dag->max_active_tasks) &&
         (wanted.max_parallel == 0 || siblings < wanted.max_parallel);
}

void Auditor::check_nothing_idles(const engine::Limits& limits) const {
  for (const auto& [key, task] : store_.tasks) {
    const bool may_start = limits.start_tasks || (limits.start_cleanups && spec(key).when == When::Always);
    if (!may_start || !could_start(task)) continue;
    require(count_live([](TaskKey) { return true; }) >= limits.workers, "no worker idles while a task could have it");
    if (!limits.start_tasks) continue;
    for (const AttemptKey started : new_attempts_)
      require(spec({started.run, started.task}).priority >= spec(key).priority, "a higher priority starts first");
  }
}

}  // namespace dagward::test
