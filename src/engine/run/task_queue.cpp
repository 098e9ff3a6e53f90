#include "engine/run/task_queue.hpp"

#include "engine/cursors/baselines.hpp"

namespace dagward::engine {
namespace {

/// The group of the instance if its task has a `max_parallel`, and otherwise null.
InstanceGroup* limited_group(Run& run, TaskIndex task) {
  const auto whole = run.tasks[task].record.part_of;
  return whole && run.spec(task).max_parallel > 0 ? &run.groups.at(*whole) : nullptr;
}

}  // namespace

Demand demand_of(const Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  Demand demand{spec.priority, loads_history(run.record), spec.when == When::Always, !spec.extras->kubernetes};
  for (const auto& [pool, slots] : spec.extras->pools) demand.claims.push_back({pool, slots});
  if (spec.extras->kubernetes) {
    demand.claims.push_back({kPods, 1});
  } else if (spec.memory > 0) {
    demand.claims.push_back({kMemory, spec.memory});
  }
  return demand;
}

void TaskQueue::let_start(Run& run, TaskIndex task) {
  run.tasks[task].began = context_.now.steady;
  const Task& spec = run.spec(task);
  if (spec.extras->call.empty())
    return dispatcher_.add_ready(by_dag_[run.record.dag], run.key(task), demand_of(run, task));
  // A call needs no worker, so it begins at once.
  TaskRecord& record = run.tasks[task].record;
  record.opened = true;
  record.state = TaskState::Waiting;
  record.waits_for = Wait::Call;
  record.wait_until = context_.now + spec.timeout;
  set_timers(run, task);
  context_.batch.save(record);
  context_.emit(CallChanged{run.key(task)});
}

void TaskQueue::release_instances(Run& run, TaskIndex sibling, InstanceGroup& group) {
  for (; !group.held.empty() && group.released < run.spec(sibling).max_parallel; ++group.released)
    let_start(run, group.instances[group.held.extract(group.held.begin()).value()]);
}

void TaskQueue::make_room_for_sibling(Run& run, TaskIndex task) {
  if (InstanceGroup* group = limited_group(run, task)) {
    --group->released;
    release_instances(run, task, *group);
  }
}

void TaskQueue::make_ready(Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.state == TaskState::Waiting) {
    record.state = TaskState::Pending;
    record.retry_at.reset();
    record.waits_for.reset();
    context_.batch.save(record);
  }
  InstanceGroup* group = limited_group(run, task);
  if (group == nullptr) return let_start(run, task);
  group->held.insert(*record.place);
  release_instances(run, task, *group);
}

void TaskQueue::set_timers(const Run& run, TaskIndex task) {
  const TaskRecord& record = run.tasks[task].record;
  if (record.retry_at) retries_.set(run.key(task), record.retry_at->steady);
  if (record.wait_until) timeouts_.set(run.key(task), record.wait_until->steady);
}

void TaskQueue::withdraw(Run& run, TaskIndex task) {
  retries_.clear(run.key(task));
  timeouts_.clear(run.key(task));
  if (InstanceGroup* group = limited_group(run, task)) group->held.erase(*run.tasks[task].record.place);
  if (dispatcher_.remove_ready(by_dag_[run.record.dag], run.key(task), demand_of(run, task)))
    make_room_for_sibling(run, task);
}

void TaskQueue::note_start(const Run& run, TaskIndex task) {
  dispatcher_.add_running(by_dag_[run.record.dag], demand_of(run, task));
}

void TaskQueue::note_takeover(Run& run, TaskIndex task) {
  if (run.tasks[task].attempt) note_start(run, task);
  if (InstanceGroup* group = limited_group(run, task)) ++group->released;
}

void TaskQueue::note_end(Run& run, TaskIndex task) {
  dispatcher_.remove_running(by_dag_[run.record.dag], demand_of(run, task));
  make_room_for_sibling(run, task);
}

}  // namespace dagward::engine
