#include "admission.hpp"

#include <fmt/core.h>

#include "after.hpp"
#include "backfills.hpp"
#include "cursor_book.hpp"
#include "fanout.hpp"
#include "runs.hpp"
#include "since.hpp"
#include "slots.hpp"
#include "values.hpp"

namespace dagward::engine {
namespace {

/// `record` has what is particular to the run's trigger.
RunId create_run(State& state, DagState& dag, RunRecord record) {
  const RunId id = record.id = state.ledger.next_run_id();
  record.dag = dag.record.id;
  record.version = dag.record.version.value_or(0);
  record.folder = fmt::format("{}-{:016x}", id, state.random());
  record.created_at = state.now.wall;
  record.params = with_default_params(std::move(record.params), *dag.definition);
  state.ledger.save(record);
  if (moves_since(record, *dag.definition)) count_since_from(state, dag, record.interval_start);
  if (!record.backfill && dag.record.last_interval_end < record.interval_end) {
    dag.record.last_interval_end = record.interval_end;
    state.ledger.save(dag.record);
  }
  StoredRun run{.record = std::move(record), .definition = dag.definition};
  add_records(run, 0);
  for (const TaskRecord& task : run.tasks) state.ledger.save(task);
  add_run(state, std::move(run));
  return id;
}

RunRecord run_for_slot(const DagState& dag, Trigger trigger, Time slot) {
  const auto previous = dag.schedule ? dag.schedule->previous(slot) : std::nullopt;
  return {.trigger = trigger, .interval_start = previous.value_or(slot), .interval_end = slot};
}

RunRecord run_for_now(const State& state, const DagState& dag, Trigger trigger) {
  if (dag.definition->schedules.empty()) {
    const Time start = dag.record.last_interval_end.value_or(state.now.wall);
    return {.trigger = trigger, .interval_start = start, .interval_end = std::max(state.now.wall, start + 1us)};
  }
  const auto latest_slot = dag.schedule ? dag.schedule->latest(state.now.wall) : std::nullopt;
  return run_for_slot(dag, trigger, latest_slot.value_or(state.now.wall));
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
  RunRecord record = run_for_slot(dag, Trigger::Schedule, *slot);
  record.scheduled_by = dag.record.id;
  const RunId id = create_run(state, dag, std::move(record));
  dag.queued.pop_back();
  dag.queued.push_front(id);
}

void let_in(State& state, Run& run) {
  fix_since(state, run);
  start_run(state, run);
}

bool gate_has_room(const DagState& dag) {
  return runs_in_gate(dag) < (dag.definition ? dag.definition->max_active_runs : 1);
}

void admit_queue(State& state, DagState& dag) {
  while (gate_has_room(dag)) {
    offer_slot(state, dag);
    if (take_after(state, dag)) create_run(state, dag, run_for_now(state, dag, Trigger::After));
    if (dag.queued.empty()) break;
    Run& run = state.runs.at(dag.queued.front());
    if (run.uses_cursors && dag.cursor_holders > 0) break;
    dag.slot_went_last = run.record.trigger == Trigger::Schedule && !run.record.started_at;
    let_in(state, run);
  }
}

void admit_backfill(State& state, DagState& dag, Backfill& backfill) {
  BackfillRecord& record = backfill.record;
  while (has_slots_left(backfill) &&
         (record.parallel > 0 ? std::ssize(backfill.runs) < record.parallel : gate_has_room(dag))) {
    const Interval slot = backfill.slots.at(static_cast<std::size_t>(record.started++));
    state.ledger.save(record);
    const RunId id = create_run(state, dag,
                                {.trigger = Trigger::Backfill,
                                 .interval_start = slot.start,
                                 .interval_end = slot.end,
                                 .params = record.params,
                                 .backfill = record.id,
                                 .beside_gate = record.parallel > 0});
    let_in(state, state.runs.at(id));
  }
}

}  // namespace

RunId create_manual_run(State& state, DagState& dag, const TriggerRequest& request) {
  RunRecord record = run_for_now(state, dag, Trigger::Manual);
  record.params = request.params;
  record.key = request.key;
  return create_run(state, dag, std::move(record));
}

std::int64_t runs_in_gate(const DagState& dag) { return std::ssize(dag.running) - dag.runs_beside_gate; }

void admit(State& state, DagState& dag) {
  state.to_review.insert(dag.record.id);
  if (state.limits.start_runs) {
    const auto next_look = give_up_unfit_backfills(state, dag);
    if (!shard_conflict(dag)) {
      admit_queue(state, dag);
      if (dag.definition && !dag.record.retired_at) {
        for (auto& [id, backfill] : dag.backfills) admit_backfill(state, dag, backfill);
      }
    }
    shed_late_slots(state, dag);
    if (next_look) state.slots.bring_forward(dag.record.id, *next_look);
  }
  end_finished_backfills(state, dag);
}

}  // namespace dagward::engine
