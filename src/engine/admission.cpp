#include "admission.hpp"

#include <fmt/core.h>

#include "progress.hpp"
#include "slots.hpp"

namespace dagward::engine {
namespace {

RunId create_run(State& state, DagState& dag, Trigger trigger, Time interval_end) {
  const RunId id = state.ledger.next_run_id();
  const auto previous_slot = dag.schedule ? dag.schedule->previous(interval_end) : std::nullopt;
  StoredRun run{.record = {.id = id,
                           .dag = dag.record.id,
                           .version = dag.record.version.value_or(0),
                           .folder = fmt::format("{}-{:016x}", id, state.random()),
                           .trigger = trigger,
                           .interval_start = previous_slot.value_or(interval_end),
                           .interval_end = interval_end,
                           .created_at = state.now.wall},
                .definition = dag.definition};
  if (trigger == Trigger::Schedule) run.record.scheduled_by = dag.record.id;
  state.ledger.save(run.record);
  run.tasks.reserve(dag.definition->tasks.size());
  for (const Task& task : dag.definition->tasks) {
    const auto index = static_cast<TaskIndex>(run.tasks.size());
    state.ledger.save(run.tasks.emplace_back(TaskRecord{.run = id, .index = index, .id = task.id}));
  }
  add_run(state, std::move(run));
  return id;
}

/// When both wait, slots and queued runs take turns, so that neither can starve the other.
void offer_slot(State& state, DagState& dag) {
  if (!dag.queued.empty()) {
    const RunRecord& first = state.runs.at(dag.queued.front()).record;
    const bool slot_is_queued = first.trigger == Trigger::Schedule && !first.started_at;
    if (dag.slot_went_last || slot_is_queued) return;
  }
  const auto slot = take_slot(state, dag);
  if (!slot) return;
  const RunId id = create_run(state, dag, Trigger::Schedule, *slot);
  dag.queued.pop_back();
  dag.queued.push_front(id);
}

void set_since(State& state, DagState& dag, RunRecord& run) {
  if (run.trigger == Trigger::Schedule && !dag.record.since) {
    dag.record.since = run.interval_start;
    state.ledger.save(dag.record);
  }
  if (!run.since) run.since = std::min(dag.record.since.value_or(run.interval_start), run.interval_start);
}

}  // namespace

RunId create_manual_run(State& state, DagState& dag) {
  const auto latest_slot = dag.schedule ? dag.schedule->latest(state.now.wall) : std::nullopt;
  return create_run(state, dag, Trigger::Manual, latest_slot.value_or(state.now.wall));
}

void admit(State& state, DagState& dag) {
  state.to_review.insert(dag.record.id);
  if (!state.limits.start_runs) return;
  const int most_runs = dag.definition ? dag.definition->max_active_runs : 1;
  while (std::ssize(dag.running) < most_runs) {
    offer_slot(state, dag);
    if (dag.queued.empty()) break;
    Run& run = state.runs.at(dag.queued.front());
    if (run.uses_cursors && dag.cursor_holders > 0) break;
    dag.slot_went_last = run.record.trigger == Trigger::Schedule && !run.record.started_at;
    set_since(state, dag, run.record);
    start_run(state, run);
  }
  shed_late_slots(state, dag);
}

}  // namespace dagward::engine
