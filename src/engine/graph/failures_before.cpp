#include "engine/graph/failures_before.hpp"

#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

/// So many of the longest names still fit into one variable.
constexpr std::size_t kMostFailures = 100;

void add(std::set<TaskIndex>& failures, TaskIndex task) {
  failures.insert(task);
  if (failures.size() > kMostFailures) failures.erase(std::prev(failures.end()));
}

void add_if_failed(const Run& run, TaskIndex task, std::set<TaskIndex>& failures) {
  const TaskRecord& record = run.tasks[task].record;
  if (record.state == TaskState::Failed && record.is_listed() && counts_as_failure(run.spec(task), record))
    add(failures, task);
}

/// Returns the failures in a whole task and upstream of it. They are kept, since many handlers may need that task.
const std::set<TaskIndex>& failures_behind(const Run& run, TaskIndex task) {
  if (const auto known = run.failures_behind.find(task); known != run.failures_behind.end()) return known->second;
  std::set<TaskIndex> failures;
  std::set<TaskIndex> seen{task};
  for (std::vector<TaskIndex> open{task}; !open.empty();) {
    const TaskIndex next = open.back();
    open.pop_back();
    if (const auto known = run.failures_behind.find(next); known != run.failures_behind.end()) {
      for (const TaskIndex failure : known->second) add(failures, failure);
      continue;
    }
    add_if_failed(run, next, failures);
    if (const auto group = run.groups.find(next); group != run.groups.end()) {
      for (const TaskIndex instance : group->second.instances) add_if_failed(run, instance, failures);
    }
    if (!run.follows(next).failure) continue;
    for (const TaskIndex need : run.spec(next).needs) {
      if (seen.insert(need).second) open.push_back(need);
    }
  }
  return run.failures_behind[task] = std::move(failures);
}

}  // namespace

std::set<TaskIndex> failures_before(const Run& run, TaskIndex task) {
  std::set<TaskIndex> failures;
  while (run.follows(task).failure) {
    const Task& spec = run.spec(task);
    for (const TaskIndex need : spec.needs) {
      if (need == spec.each) continue;
      for (const TaskIndex failure : failures_behind(run, need)) add(failures, failure);
    }
    if (!spec.each) break;
    task = run.source_of(task);
    add_if_failed(run, task, failures);
  }
  return failures;
}

}  // namespace dagward::engine
