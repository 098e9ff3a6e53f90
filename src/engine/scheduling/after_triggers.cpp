#include "engine/scheduling/after_triggers.hpp"

#include <algorithm>

namespace dagward::engine {

std::vector<std::string> awaited_dags(const DagEntry& dag) {
  const std::set<std::string_view> heard(dag.record.succeeded_upstreams.begin(), dag.record.succeeded_upstreams.end());
  std::vector<std::string> awaited = dag.definition->after;
  std::erase_if(awaited, [&](const std::string& id) { return heard.contains(id); });
  return awaited;
}

void AfterTriggers::check_from(const DagEntry& dag, Time start) {
  if (!graph_.inherits_slots(dag)) return;
  Time& from = unchecked_from_.try_emplace(dag.id(), start).first->second;
  from = std::min(from, start);
  context_.emit(DagChanged{dag.id()});
}

void AfterTriggers::note_coverage(const CoverageChanged& change) {
  check_from(dags_.at(change.dag), change.within.start);
  for (const DagEntry* follower : graph_.followers_of(change.dag)) check_from(*follower, change.within.start);
}

void AfterTriggers::note_success_without_slots(const DagEntry& follower, const std::string& upstream) {
  check_all(follower);
  if (std::ranges::count(follower.record.succeeded_upstreams, upstream) > 0) return;
  dags_.update(follower, [&](DagRecord& record) { record.succeeded_upstreams.push_back(upstream); });
  context_.emit(DagChanged{follower.id()});
}

// A run that was called, or that overrides a param, covers nothing. It may have changed the upstream's data all the
// same, so the follower does the latest slot again if other runs have covered that.
void AfterTriggers::repeat_latest_slot(const DagEntry& follower) {
  const schedule::Schedule& slots = *graph_.slots_of(follower);
  const Interval slot = interval_of(slots, slots.latest(context_.now.wall).value_or(context_.now.wall));
  if (!check_.lack_of(follower, slot)) owe_run(follower, slot);
}

void AfterTriggers::owe_run(const DagEntry& follower, Interval slots) {
  coverage_.set(follower, slots, SpanState::Awaited, [](auto old) { return old != SpanState::Upstream; });
}

// A success for a slot that the follower has done already means new data, so the follower does that slot again.
void AfterTriggers::note_slot_of_upstream(const DagEntry& follower, const RunRecord& run) {
  const Interval slots = whole_slots(*graph_.slots_of(follower), interval_of(run));
  if (run.state == RunState::Success) {
    owe_run(follower, slots);
  } else if (run.trigger != Trigger::Manual) {
    coverage_.set(follower, slots, SpanState::Upstream,
                  [](auto old) { return !old || old == SpanState::Awaited || old == SpanState::Missed; });
  }
}

void AfterTriggers::note_ended_run(const RunRecord& run) {
  const DagEntry& dag = dags_.at(run.dag);
  check_from(dag, run.interval_start);
  if (run.backfill) return;
  const schedule::Schedule* slots = graph_.slots_of(dag);
  const bool has_succeeded = run.state == RunState::Success;
  for (const DagEntry* follower : graph_.followers_of(run.dag)) {
    if (!follower->definition || !follower->definition->schedules.empty()) continue;
    const bool passes_slots = slots != nullptr && graph_.inherits_slots(*follower);
    if (passes_slots && run.is_for_slot) {
      note_slot_of_upstream(*follower, run);
    } else if (passes_slots && has_succeeded && !graph_.repeats_other_slot(run)) {
      repeat_latest_slot(*follower);
    } else if (slots == nullptr && has_succeeded) {
      note_success_without_slots(*follower, run.dag);
    }
  }
}

// The search goes on from where it left off, and passes over what an upstream has not covered in one step.
std::optional<Interval> AfterTriggers::next_ready_slot(const DagEntry& dag) {
  const auto unchecked = unchecked_from_.find(dag.id());
  if (unchecked == unchecked_from_.end()) return std::nullopt;
  for (Time& from = unchecked->second;;) {
    const auto owed = coverage_.find(dag.id(), {from, kAllTime.end}, is_owed, 1);
    if (owed.empty()) break;
    const schedule::Schedule& slots = *graph_.slots_of(dag);
    const Interval slot = interval_of(slots, first_slot_in(slots, owed.front()));
    from = slot.end;
    if (const auto lack = check_.lack_of(dag, slot)) {
      if (!lack->is_of_slots) break;
      const auto covered = coverage_.find(lack->upstream, {lack->stretch.end, kAllTime.end}, is_covered, 1);
      if (covered.empty()) break;
      from = std::max(from, covered.front().start);
      continue;
    }
    const auto has_slot = [&](RunId id) { return !is_empty(overlap(interval_of(runs_.at(id).record), slot)); };
    const DagRuns& runs = runs_.of_dag(dag.id());
    if (!backfills_.to_come(dag, slot, BackfillScheduler::Which::Covering) &&
        std::ranges::none_of(runs.running, has_slot) && std::ranges::none_of(runs.queued, has_slot))
      return slot;
  }
  unchecked_from_.erase(unchecked);
  return std::nullopt;
}

// One run of a cumulative DAG does the work of all the slots that are ready, so its interval reaches across them.
std::optional<Interval> AfterTriggers::take_ready_slots(const DagEntry& dag) {
  auto taken = next_ready_slot(dag);
  if (!taken) return std::nullopt;
  while (const auto later = is_cumulative(*dag.definition) ? next_ready_slot(dag) : std::nullopt) {
    if (later->start != taken->end) {
      check_from(dag, later->start);
      break;
    }
    taken->end = later->end;
  }
  coverage_.set(dag, *taken, std::nullopt, is_owed);
  // The slot before it may have been left out, as when an upstream began to run only later. That has to show.
  if (is_awaited(coverage_.state_at(dag.id(), taken->start)))
    coverage_.set(dag, {kAllTime.start, taken->start}, SpanState::Upstream, is_awaited);
  return taken;
}

std::optional<RunRecord> AfterTriggers::take_due_run(const DagEntry& dag) {
  if (!dag.definition || dag.definition->after.empty() || !dag.definition->schedules.empty()) return std::nullopt;
  const bool has_one_queued = std::ranges::any_of(runs_.of_dag(dag.id()).queued, [&](RunId id) {
    const RunRecord& run = runs_.at(id).record;
    return run.trigger == Trigger::After && !run.started_at;
  });
  const bool is_held = dag.record.paused || !context_.limits.follows_schedules;
  if (is_held || dag.is_retired() || has_one_queued || graph_.is_on_cycle(dag)) return std::nullopt;

  RunRecord run{.trigger = Trigger::After};
  if (graph_.inherits_slots(dag)) {
    const auto interval = take_ready_slots(dag);
    if (!interval) return std::nullopt;
    run.is_for_slot = true;
    run.interval_start = interval->start;
    run.interval_end = interval->end;
  } else if (dag.record.succeeded_upstreams.size() < dag.definition->after.size() || !awaited_dags(dag).empty()) {
    return std::nullopt;
  }
  dags_.update(dag, [](DagRecord& record) { record.succeeded_upstreams.clear(); });
  return run;
}

void AfterTriggers::note_rejected_run(const DagEntry& dag, const RunRecord& run) {
  dags_.update(dag, [](DagRecord& record) { record.succeeded_upstreams.clear(); });
  if (run.is_for_slot) coverage_.set(dag, interval_of(run), SpanState::Failed, is_owed);
}

std::optional<Interval> AfterTriggers::awaited_slot(const DagEntry& dag) const {
  const auto awaited = coverage_.find(dag.id(), kAllTime, is_awaited, 1);
  if (awaited.empty() || !graph_.inherits_slots(dag)) return std::nullopt;
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  return interval_of(slots, first_slot_in(slots, awaited.front()));
}

}  // namespace dagward::engine
