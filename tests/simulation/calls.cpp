// The auditor's rules on tasks that call another DAG.

#include <algorithm>

#include "simulation/auditor.hpp"

namespace dagward::test {

RunId first_caller(const MemoryStore& store, RunId run) {
  while (store.runs.contains(run) && store.runs.at(run).parent) run = *store.runs.at(run).parent;
  return run;
}

bool Auditor::has_cursors_withheld(RunId run) const {
  const RunRecord& record = store_.runs.at(run);
  return store_.runs.at(first_caller(run)).backfill || (record.parent && record.repeats_slot);
}

void Auditor::check_call_that_ended(const TaskRecord& task, const Changes& changes) const {
  const bool is_marked = std::ranges::any_of(changes.actions, [&](const Action& action) {
    return action.verb == "mark" && action.run == task.run && action.detail.starts_with(task.id + " success");
  });
  if (is_marked) return;
  const auto child = task.child ? std::optional(store_.runs.at(*task.child).state) : std::nullopt;
  require((task.state == TaskState::Success) == (child == RunState::Success),
          "a call is green exactly if its child is");
  if (child == RunState::Success) {
    const auto is_passed = [&](const TaskRecord& each) { return !each.is_listed() || may_pass_data(each); };
    require(task.cause.empty() == std::ranges::all_of(store_.run(*task.child).tasks, is_passed),
            "a call is done only if its child has loaded all its data");
  }
  require(child != RunState::Skipped || task.state == TaskState::Skipped, "a skipped child skips its call");
  require(child != RunState::Failed || task.state == TaskState::Failed || !task.opened,
          "a failed child fails its call");
}

void Auditor::check_calls(const Changes& changes) const {
  for (const auto& [id, run] : store_.runs) {
    if (!run.parent || has_ended(run.state)) continue;
    const RunRecord& caller = store_.runs.at(*run.parent);
    const TaskRecord& task = store_.tasks.at({caller.id, run.parent_task});
    require(!has_ended(caller.state) && !has_ended(task.state) && task.child == id,
            "no child is left without its parent");
    require(run.state == RunState::Queued || task.waits_for == Wait::Call, "a child runs only while its call waits");
    require(run.interval_start == caller.interval_start && run.interval_end == caller.interval_end &&
                run.since == since_of(task),
            "a child has its parent's interval and DAGWARD_SINCE");
    const bool is_stopped =
        caller.halt && (caller.halt == Halt::Force || spec({caller.id, task.index}).when != When::Always);
    require(!is_stopped || run.halt, "a cancel or a timeout reaches the child");
  }
  std::map<TaskKey, int> calling;
  for (const auto& [key, task] : store_.tasks) {
    if (task.waits_for != Wait::Call) continue;
    require(task.child && !has_ended(store_.runs.at(*task.child).state), "a call waits only for a child that is going");
    const int limit = spec(key).max_parallel;
    require(limit == 0 || ++calling[{key.run, task.spec()}] <= limit, "max_parallel holds for calls");
  }
  for (const TaskKey key : newly_ended_) {
    const TaskRecord& task = store_.tasks.at(key);
    if (!spec(key).extras->call.empty() && task.is_listed()) check_call_that_ended(task, changes);
  }
  for (const Incident& incident : changes.incidents) {
    for (const FailedRun& failed : incident.failed_runs)
      require(!store_.runs.at(failed.run).parent, "the failure of a child has no incident of its own");
  }
}

}  // namespace dagward::test
