// The auditor's rules on values, approvals, backfills and `after`.

#include <algorithm>

#include "dagward/model/definition/instances.hpp"
#include "simulation/auditor.hpp"

namespace dagward::test {
namespace {

/// The task that a reference such as `${{ tasks.t2.rows }}` names.
TaskIndex task_in(const std::string& reference) {
  return static_cast<TaskIndex>(std::stoul(reference.substr(reference.find(".t") + 2)));
}

}  // namespace

void Auditor::check_values(const Launch& launch) const {
  const TaskKey key{launch.key.run, launch.key.task};
  const Task& task = spec(key);
  const TaskRecord& record = store_.tasks.at(key);
  require(task.extras->approval.empty() || record.approved, "nothing runs before it is approved");
  require(launch.variables.contains("DAGWARD_CURSOR") == (task.extras->cursor && !has_cursors_withheld(key.run)),
          "a task gets its cursor, but not in a backfill");
  if (const auto origin = shards_of_value_.find(launch.cursor); origin != shards_of_value_.end())
    require(origin->second == task.shards, "no cursor is read under other shards than it was reported under");
  if (!task.extras->matrix.empty()) {
    const std::string& value = launch.variables.at("MATRIX_X");
    require(record.id == task.id + "[" + value + "]", "an instance gets the value that it is named for");
    const std::string& source = task.extras->matrix.front().source;
    require(source.empty() || spec({key.run, task_in(source)}).fans_out() ||
                !spec({key.run, task_in(source)}).extras->call.empty() ||
                store_.tasks.at({key.run, task_in(source)}).outputs.at("items").contains('"' + value + '"'),
            "a matrix is made from the latest list");
  }
  if (const auto names = launch.variables.find("DAGWARD_FAILED_TASKS"); names != launch.variables.end()) {
    for (const TaskRecord* need : needed(key)) {
      const bool has_failed = need->state == TaskState::Failed && is_failure({key.run, need->index});
      require((" " + names->second + " ").contains(" " + need->id + " ") == has_failed,
              "a handler is told what failed");
    }
  }
  if (!task.env.contains("ROWS")) return;
  const TaskKey source{key.run, task_in(task.env.at("ROWS"))};
  for (const TaskRecord* own = &record; spec({key.run, own->index}).each;) {
    own = linked(*own, *spec({key.run, own->index}).each).front();
    if (own->part_of == source.task)
      return require(launch.variables.at("ROWS") == own->outputs.at("rows"), "a reference gives the item's own value");
  }
  std::string rows;
  for (const TaskRecord* each : members(source)) {
    if (!spec(source).fans_out()) rows = each->outputs.at("rows");
    if (!each->part_of) continue;
    rows += rows.empty() ? "" : ",";
    rows += each->state == TaskState::Success ? json_quoted(each->outputs.at("rows")) : "null";
  }
  require(launch.variables.at("ROWS") == (spec(source).fans_out() ? "[" + rows + "]" : rows),
          "a reference gives what was reported");
}

void Auditor::check_approvals(const Changes& changes) {
  for (const TaskKey task : newly_approved_) {
    require(std::ranges::any_of(changes.actions,
                                [&](const Action& action) {
                                  return action.verb == "approve" && action.run == task.run &&
                                         (action.detail == store_.tasks.at(task).id || action.detail == spec(task).id);
                                }),
            "only a person approves, and is recorded");
  }
  std::set<std::pair<RunId, std::string>> asking;
  for (const auto& [key, task] : store_.tasks) {
    if (task.waits_for == Wait::Approval) asking.emplace(key.run, spec(key).id);
    require(task.waits_for.has_value() == (task.state == TaskState::Waiting), "a waiting task says what for");
  }
  for (const TaskKey key : newly_ended_) {
    const TaskRecord& task = store_.tasks.at(key);
    require(
        task.state != TaskState::Success || task.instances > 0 || spec(key).extras->approval.empty() || task.approved,
        "no task is green without its approval");
  }
  const auto open = std::ranges::count_if(store_.incidents, [](const auto& incident) {
    return incident.second.kind == IncidentKind::Approval && !incident.second.resolved_at;
  });
  require(open == std::ssize(asking), "an approval's incident is open exactly while it waits");
}

void Auditor::check_backfills(const Changes& changes) const {
  for (const BackfillRecord& record : changes.backfills) {
    std::vector<Interval> slots;
    for (const auto& [id, run] : store_.runs) {
      if (run.backfill == record.id) slots.push_back({run.interval_start, run.interval_end});
    }
    const std::vector<Interval>& plan = store_.backfills.at(record.id).slots;
    require(slots.size() <= plan.size() && std::ranges::equal(slots, std::span(plan).first(slots.size())),
            "a backfill runs each slot once, oldest first");
    require(!record.ended_at || record.cancelled || slots == plan, "a backfill ends only once each slot has run");
  }
}

void Auditor::check_after(const Changes& changes) {
  for (const RunRecord& run : changes.runs) {
    if (run.state == RunState::Success && !run.backfill) ++successes_[run.dag];
  }
  for (const RunId id : new_runs_) {
    // A run that has its upstreams' slot follows their coverage, which has an auditor of its own.
    const RunRecord& run = store_.runs.at(id);
    if (run.trigger != Trigger::After || run.is_for_slot || run.repeats_slot) continue;
    const Dag& follower = store_.definition(id);
    for (const std::string& leader : follower.after) {
      require(++successes_used_[{follower.id, leader}] <= successes_[leader],
              "each run by 'after' follows a success of its own of each DAG");
    }
  }
}

}  // namespace dagward::test
