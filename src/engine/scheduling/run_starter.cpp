#include "engine/scheduling/run_starter.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/references.hpp"
#include "engine/scheduling/present_deploy.hpp"

namespace dagward::engine {
namespace {

RunRecord run_for(Trigger trigger, Interval interval) {
  return {.trigger = trigger, .interval_start = interval.start, .interval_end = interval.end};
}

bool is_new_slot(const RunRecord& run) { return run.trigger == Trigger::Schedule && !run.started_at; }

}  // namespace

RunId RunStarter::queue_run(const DagEntry& dag, RunRecord record) {
  record.dag = dag.id();
  record.version = dag.record.version.value_or(0);
  StoredRun run{.record = std::move(record), .definition = dag.definition};
  dags_.give_present_tree(run);
  return queue_run(std::move(run));
}

RunId RunStarter::queue_run(StoredRun run) {
  RunRecord& record = run.record;
  const DagEntry& dag = dags_.at(record.dag);
  const RunId id = record.id = context_.batch.next_run_id();
  record.folder = fmt::format("{}-{:016x}", id, context_.random());
  record.created_at = context_.now.wall;
  record.params = with_default_params(std::move(record.params), *run.definition);
  const bool is_on_course = !record.backfill && !record.repeats_slot && !record.parent;
  if (record.trigger == Trigger::Schedule || (is_on_course && run.definition->schedules.empty()))
    since_.set_first_mark(dag, record.interval_start);
  if (is_on_course && dag.record.last_interval_end < record.interval_end)
    dags_.update(dag, [&](DagRecord& of_dag) { of_dag.last_interval_end = record.interval_end; });

  context_.batch.save(record);
  add_records(run, 0);
  context_.batch.add(FirstRecords{id, run.definition});
  runs_.add(std::move(run));
  return id;
}

// A run that no slot has caused has the interval of the latest slot. Without slots, its interval goes from where the
// last run's ended to the present.
RunRecord RunStarter::run_for_now(const DagEntry& dag, Trigger trigger) const {
  const Time now = context_.now.wall;
  if (const schedule::Schedule* slots = graph_.slots_of(dag)) {
    RunRecord record = run_for(trigger, interval_of(*slots, slots->latest(now).value_or(now)));
    record.repeats_slot = !dag.schedule;
    return record;
  }
  if (!dag.definition->schedules.empty()) return run_for(trigger, {now, now});
  const Time start = dag.record.last_interval_end.value_or(now);
  return run_for(trigger, {start, std::max(now, start + 1us)});
}

Answer<RunRecord> RunStarter::run_for_typed_slot(const DagEntry& dag, const std::string& text) const {
  const schedule::Schedule* slots = graph_.slots_of(dag);
  if (slots == nullptr)
    return refuse(Refusal::Kind::Conflict, in_quotes(dag.id()) + " has no schedule, so it has no slots");
  const auto slot = parse_slot(text, *slots, *dag.definition);
  if (!slot) return std::unexpected(slot.error());
  const Time now = context_.now.wall;
  // A cursor that has never moved may as well begin with an old slot.
  const bool suits_cursors = *slot <= now && (!dag.record.last_success || *slot == slots->latest(now));
  if (has_cursors(*dag.definition) && !suits_cursors) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("{0} has cursors, which go on from where they are and not from a slot; to run the slot "
                              "without them: dagward backfill {0} --from {1} --to {1} --ignore-cursors",
                              dag.id(), schedule::format_in_zone(*slot, zone_of(*dag.definition))));
  }
  RunRecord record = run_for(Trigger::Manual, interval_of(*slots, *slot));
  record.repeats_slot = true;
  return record;
}

// Names the run or the backfill that has yet to finish the slot. The text is empty if there is none.
std::string RunStarter::coming_for_slot(const DagEntry& dag, Interval slot) const {
  for (const RunId id : runs_.of_dag(dag.id()).all()) {
    const RunRecord& run = runs_.at(id).record;
    if (run.is_for_slot && run.interval_end == slot.end) return fmt::format("run {}", id);
  }
  return backfills_.to_come(dag, slot, BackfillScheduler::Which::Covering) ? "a backfill" : "";
}

// A run with other params does other work than its slot's. A plain trigger must start at once, so it stands for the
// latest slot only if the upstreams are ready.
Answer<RunId> RunStarter::queue_manual_run(const DagEntry& dag, const TriggerRequest& request) {
  if (dag.definition->watch.empty() == request.file.has_value()) {
    return refuse(Refusal::Kind::Invalid, request.file
                                              ? in_quotes(dag.id()) + " has no 'watch', so it takes no file"
                                              : fmt::format("{} runs once for each file of {}; name one with --file",
                                                            in_quotes(dag.id()), one_line(dag.definition->watch)));
  }
  if (request.file && (!request.file->starts_with('/') || find_unstorable(*request.file) != std::string::npos))
    return refuse(Refusal::Kind::Invalid, "the file must be an absolute path in UTF-8");
  auto record = request.slot.empty() ? run_for_now(dag, Trigger::Manual) : run_for_typed_slot(dag, request.slot);
  if (!record) return std::unexpected(record.error());
  record->is_for_slot = graph_.slots_of(dag) != nullptr && record->interval_end <= context_.now.wall &&
                        !overrides_param(request.params, *dag.definition) &&
                        (!request.slot.empty() || !upstreams_.lack_of(dag, interval_of(*record)));
  if (const auto other = record->is_for_slot && !request.slot.empty() ? coming_for_slot(dag, interval_of(*record)) : "";
      !other.empty()) {
    return refuse(
        Refusal::Kind::Conflict,
        fmt::format("{} is at that slot already, which would then run twice; wait for it, or cancel it", other));
  }
  record->params = request.params;
  record->key = request.key;
  record->file = request.file;
  return queue_run(dag, std::move(*record));
}

// When both wait, slots and queued runs take turns, so that neither can starve the other.
void RunStarter::queue_due_slot(const DagEntry& dag) {
  const std::deque<RunId>& queued = runs_.of_dag(dag.id()).queued;
  if (!queued.empty() && (slot_went_last_.contains(dag.id()) || is_new_slot(runs_.at(queued.front()).record))) return;
  const auto slot = runs_.of_dag(dag.id()).waiting.size() < kMostWaitingRuns ? slots_.take(dag) : std::nullopt;
  if (!slot) return;
  RunRecord record = run_for(Trigger::Schedule, interval_of(dag.schedule.value(), *slot));
  // A day that has become a holiday may have had slots already, and the next interval must not reach back across them.
  if (const auto last_end = dag.record.last_interval_end;
      !dag.definition->holidays.empty() && dag.record.since && last_end < *slot)
    record.interval_start = std::max(record.interval_start, last_end.value_or(record.interval_start));
  record.is_for_slot = true;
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
    if (auto owed = followers_.take_due_run(dag))
      queue_run(dag, is_empty(interval_of(*owed)) ? run_for_now(dag, Trigger::After) : std::move(*owed));
    const DagRuns& of_dag = runs_.of_dag(dag.id());
    if (of_dag.queued.empty()) break;
    const RunId id = of_dag.queued.front();
    if (waits_.hold_if_lacking(runs_.at(id))) continue;
    // The tree that the run was queued with may be deleted by now.
    if (!dags_.has_present_tree(runs_.at(id).record) && take_present_deploy(context_, dags_, runs_, id))
      runs_.move_to_front(id);
    const Run& run = runs_.at(id);
    if (run.uses_cursors && of_dag.with_cursors > 0) break;
    if (is_new_slot(run.record)) {
      slot_went_last_.insert(dag.id());
    } else {
      slot_went_last_.erase(dag.id());
    }
    runs_.start(id);
  }
  return has_started;
}

// A run that waits for upstreams takes no room.
bool RunStarter::has_room(const DagEntry& dag, const BackfillRecord& backfill) const {
  if (backfill.parallel == 0) return has_room(dag);
  const DagRuns& of_dag = runs_.of_dag(dag.id());
  const std::set<RunId>& own = runs_.of_backfill(backfill);
  if (of_dag.waiting.empty()) return std::ssize(own) < backfill.parallel;
  const auto is_own = [&](RunId id) { return own.contains(id); };
  return std::ranges::count_if(of_dag.running, is_own) + std::ranges::count_if(of_dag.queued, is_own) <
         backfill.parallel;
}

// A slot whose upstream is being backfilled gets no run yet, since that run's timeout would pass in a long backfill.
bool RunStarter::may_take_slot(const DagEntry& dag, const StoredBackfill& backfill) const {
  const BackfillRecord& record = backfill.record;
  if (!has_slots_left(record) || runs_.of_dag(dag.id()).waiting.size() >= kMostWaitingRuns) return false;
  return has_room(dag, record) &&
         !upstreams_.is_being_redone(dag, backfill.slots.at(static_cast<std::size_t>(record.started)));
}

bool RunStarter::start_backfill_runs(const DagEntry& dag) {
  if (!dag.definition || dag.is_retired()) return false;
  bool has_started = false;
  for (const auto& [id, backfill] : backfills_.of_dag(dag.id())) {
    for (; may_take_slot(dag, backfill); has_started = true) {
      const Interval slot = backfills_.take_slot(dag, backfill.record);
      RunRecord record = run_for(Trigger::Backfill, slot);
      record.params = backfill.record.params;
      record.backfill = id;
      record.is_for_slot = !overrides_param(record.params, *dag.definition);
      // A run that has had to wait starts from the DAG's queue, and so within `max_active_runs`.
      record.has_own_limit = backfill.record.parallel > 0 && !upstreams_.lack_of(dag, slot);
      const RunId run = queue_run(dag, std::move(record));
      if (!waits_.hold_if_lacking(runs_.at(run))) runs_.start(run);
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
    wakeups_.set(dag.id(), earliest({slots_.next_look(dag), next_look}));
  }
  backfills_.end_finished(dag.id());
  return &dag;
}

}  // namespace dagward::engine
