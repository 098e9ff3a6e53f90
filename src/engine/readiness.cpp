#include "readiness.hpp"

namespace dagward::engine {
namespace {

Group* limited_group(Run& run, TaskIndex task) {
  const auto whole = run.tasks[task].record.part_of;
  return whole && run.spec(task).max_parallel > 0 ? &run.groups.at(*whole) : nullptr;
}

void hand_over(State& state, Run& run, TaskIndex task) {
  run.tasks[task].began = state.now.steady;
  state.dispatcher.add_ready(run.dag->share, run.key(task), demand_of(run, task));
}

void let_through(State& state, Run& run, TaskIndex sibling, Group& group) {
  for (; !group.held.empty() && group.let_through < run.spec(sibling).max_parallel; ++group.let_through)
    hand_over(state, run, group.instances[group.held.extract(group.held.begin()).value()]);
}

void make_room(State& state, Run& run, TaskIndex task) {
  if (Group* group = limited_group(run, task)) {
    --group->let_through;
    let_through(state, run, task, *group);
  }
}

}  // namespace

Demand demand_of(const Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  Demand demand{spec.priority, run.record.backfill.has_value(), spec.when == When::Always};
  for (const auto& [pool, slots] : spec.pools) demand.stakes.push_back({pool, slots});
  if (spec.memory > 0) demand.stakes.push_back({kMemory, spec.memory});
  return demand;
}

void make_ready(State& state, Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.state == TaskState::Waiting) {
    record.state = TaskState::Pending;
    record.retry_at.reset();
    record.waits_for.reset();
    state.ledger.save(record);
  }
  Group* group = limited_group(run, task);
  if (group == nullptr) return hand_over(state, run, task);
  group->held.insert(*record.place);
  let_through(state, run, task, *group);
}

void withdraw(State& state, Run& run, TaskIndex task) {
  state.retries.clear(run.key(task));
  state.waits.clear(run.key(task));
  if (Group* group = limited_group(run, task)) group->held.erase(*run.tasks[task].record.place);
  if (state.dispatcher.remove_ready(run.dag->share, run.key(task), demand_of(run, task))) make_room(state, run, task);
}

void occupy_worker(State& state, Run& run, TaskIndex task) {
  state.dispatcher.add_running(run.dag->share, demand_of(run, task));
  if (Group* group = limited_group(run, task)) ++group->let_through;
}

void vacate_worker(State& state, Run& run, TaskIndex task) {
  state.dispatcher.remove_running(run.dag->share, demand_of(run, task));
  make_room(state, run, task);
}

}  // namespace dagward::engine
