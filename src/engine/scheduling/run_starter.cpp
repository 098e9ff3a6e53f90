#include "engine/scheduling/run_starter.hpp"

#include <fmt/core.h>

#include "engine/graph/instances.hpp"
#include "engine/graph/references.hpp"

namespace dagward::engine {
namespace {

RunRecord run_for_slot(const DagEntry& dag, Trigger trigger, Time slot) {
  const auto previous = dag.schedule ? dag.schedule->previous(slot) : std::nullopt;
  return {.trigger = trigger, .interval_start = previous.value_or(slot), .interval_end = slot};
}

/// A run that no slot has caused has the interval of the latest slot. Without a schedule, its interval goes from where
/// the last run's ended to the present.
RunRecord run_for_now(const DagEntry& dag, Trigger trigger, Time now) {
  if (dag.definition->schedules.empty()) {
    const Time start = dag.record.last_interval_end.value_or(now);
    return {.trigger = trigger, .interval_start = start, .interval_end = std::max(now, start + 1us)};
  }
  const auto latest_slot = dag.schedule ? dag.schedule->latest(now) : std::nullopt;
  return run_for_slot(dag, trigger, latest_slot.value_or(now));
}

bool is_new_slot(const RunRecord& run) { return run.trigger == Trigger::Schedule && !run.started_at; }

}  // namespace

// The caller has filled in the fields of `record` that depend on the trigger.
RunId RunStarter::queue_run(const DagEntry& dag, RunRecord record) {
  const RunId id = record.id = context_.batch.next_run_id();
  record.dag = dag.id();
  record.version = dag.record.version.value_or(0);
  record.folder = fmt::format("{}-{:016x}", id, context_.random());
  record.created_at = context_.now.wall;
  record.params = with_default_params(std::move(record.params), *dag.definition);
  context_.batch.save(record);
  if (record.trigger == Trigger::Schedule || (!record.backfill && dag.definition->schedules.empty()))
    since_.set_first_mark(dag, record.interval_start);
  if (!record.backfill && dag.record.last_interval_end < record.interval_end)
    dags_.update(dag, [&](DagRecord& of_dag) { of_dag.last_interval_end = record.interval_end; });

  StoredRun run{.record = std::move(record), .definition = dag.definition};
  add_records(run, 0);
  for (const TaskRecord& task : run.tasks) context_.batch.save(task);
  runs_.add(std::move(run));
  return id;
}

RunId RunStarter::queue_manual_run(const DagEntry& dag, const TriggerRequest& request) {
  RunRecord record = run_for_now(dag, Trigger::Manual, context_.now.wall);
  record.params = request.params;
  record.key = request.key;
  return queue_run(dag, std::move(record));
}

// When both wait, slots and queued runs take turns, so that neither can starve the other.
void RunStarter::queue_due_slot(const DagEntry& dag) {
  const std::deque<RunId>& queued = runs_.of_dag(dag.id()).queued;
  if (!queued.empty() && (slot_went_last_.contains(dag.id()) || is_new_slot(runs_.at(queued.front()).record))) return;
  const auto slot = slots_.take(dag);
  if (!slot) return;
  RunRecord record = run_for_slot(dag, Trigger::Schedule, *slot);
  record.scheduled_by = dag.id();
  runs_.move_to_front(queue_run(dag, std::move(record)));
}

bool RunStarter::has_room(const DagEntry& dag) const {
  return runs_.of_dag(dag.id()).counted() < (dag.definition ? dag.definition->max_active_runs : 1);
}

bool RunStarter::start_queued_runs(const DagEntry& dag) {
  bool has_started = false;
  for (; has_room(dag); has_started = true) {
    queue_due_slot(dag);
    if (followers_.take_due_run(dag)) queue_run(dag, run_for_now(dag, Trigger::After, context_.now.wall));
    const DagRuns& of_dag = runs_.of_dag(dag.id());
    if (of_dag.queued.empty()) break;
    const Run& run = runs_.at(of_dag.queued.front());
    if (run.uses_cursors && of_dag.with_cursors > 0) break;
    if (is_new_slot(run.record)) {
      slot_went_last_.insert(dag.id());
    } else {
      slot_went_last_.erase(dag.id());
    }
    runs_.start(run.record.id);
  }
  return has_started;
}

bool RunStarter::start_backfill_runs(const DagEntry& dag) {
  if (!dag.definition || dag.is_retired()) return false;
  bool has_started = false;
  for (const auto& [id, backfill] : backfills_.of_dag(dag.id())) {
    const BackfillRecord& record = backfill.record;
    const auto has_own_room = [&] { return std::ssize(runs_.of_backfill(record)) < record.parallel; };
    for (; has_slots_left(record) && (record.parallel > 0 ? has_own_room() : has_room(dag)); has_started = true) {
      const Interval slot = backfills_.take_slot(record);
      runs_.start(queue_run(dag, {.trigger = Trigger::Backfill,
                                  .interval_start = slot.start,
                                  .interval_end = slot.end,
                                  .params = record.params,
                                  .backfill = id,
                                  .has_own_limit = record.parallel > 0}));
    }
  }
  return has_started;
}

void RunStarter::mark_all_for_check() {
  for (const auto& [id, dag] : dags_.all()) mark_for_check(id);
}

const DagEntry* RunStarter::start_runs_of_next_dag() {
  while (const auto due = wakeups_.take_due(context_.now.wall)) mark_for_check(*due);
  if (to_check_.empty()) return nullptr;
  const DagEntry& dag = dags_.at(to_check_.extract(to_check_.begin()).value());
  if (context_.limits.start_runs) {
    const auto next_look = backfills_.give_up_unfit(dag);
    if (!cursors_.shard_conflict(dag) && (start_queued_runs(dag) || start_backfill_runs(dag))) {
      // A run that has started may have ended at once, so no slot is given up before the DAG has been looked at again.
      mark_for_check(dag.id());
      return &dag;
    }
    slots_.miss_late(dag);
    wakeups_.set(dag.id(), earliest({next_slot(dag, context_.now.wall), next_look}));
  }
  backfills_.end_finished(dag.id());
  return &dag;
}

}  // namespace dagward::engine
