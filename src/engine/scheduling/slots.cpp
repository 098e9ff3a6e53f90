#include "engine/scheduling/slots.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::engine {
namespace {

/// A slot that is noticed later than this was slept through, or jumped over by the clock.
constexpr Duration kOnTime = 1min;

/// Slots that do not run are recorded no more often than this, so that a paused DAG costs next to nothing.
constexpr Duration kTimeBetweenRecords = 1min;

bool has_live_schedule(const DagEntry& dag) { return dag.schedule && !dag.is_retired(); }

bool takes_slots(const DagEntry& dag, const Limits& limits) {
  return has_live_schedule(dag) && !dag.record.paused && limits.follows_schedules;
}

bool misses_slots_in_pause(const DagEntry& dag) {
  return has_live_schedule(dag) && dag.record.paused && !runs_slots_of_pause(*dag.definition);
}

std::optional<Time> first_slot_until(const DagEntry& dag, const schedule::Schedule& schedule, Time until) {
  const auto slot = schedule.next(dag.record.slot_mark);
  return slot && *slot <= until ? slot : std::nullopt;
}

}  // namespace

std::optional<Time> next_slot(const DagEntry& dag, const Limits& limits, Time now) {
  return takes_slots(dag, limits) ? dag.schedule->next(std::max(now, dag.record.slot_mark)) : std::nullopt;
}

std::optional<Time> SlotScheduler::next_look(const DagEntry& dag) const {
  const Time now = context_.now.wall;
  const bool lets_slots_pass = context_.limits.follows_schedules ? misses_slots_in_pause(dag) : has_live_schedule(dag);
  if (!lets_slots_pass) return next_slot(dag, context_.limits, now);
  const auto slot = dag.schedule->next(std::max(now, dag.record.slot_mark));
  // The first slot of a pause is recorded at once, so that nobody reads meanwhile that none was missed.
  const DagRecord& record = dag.record;
  const bool is_first_of_pause =
      context_.limits.follows_schedules && record.slot_mark <= std::max(record.rescheduled_at, record.watched_since);
  if (!slot || is_first_of_pause) return slot;
  return std::max(*slot, record.slot_mark + kTimeBetweenRecords);
}

// Setting `rescheduled_at` keeps the DAG from being stale for this time once schedules are on again.
void SlotScheduler::pass_over(const DagEntry& dag, const schedule::Schedule& schedule) {
  const auto first = first_slot_until(dag, schedule, context_.now.wall);
  if (!first) return;
  const Time last = schedule.latest(context_.now.wall).value_or(*first);
  coverage_.set(dag, {interval_of(schedule, *first).start, last}, SpanState::Awaited, is_unknown);
  dags_.update(dag, [&](DagRecord& record) { record.rescheduled_at = context_.now.wall; });
  move_mark(dag, last);
}

void SlotScheduler::pass_over_due(const DagEntry& dag) {
  if (has_live_schedule(dag)) pass_over(dag, *dag.schedule);
}

void SlotScheduler::make_gaps_of_passed(const DagEntry& dag) {
  if (!dag.schedule || !context_.limits.follows_schedules) return;
  for (const Interval stretch : coverage_.find(dag.id(), kAllTime, is_awaited)) {
    coverage_.set(dag, stretch, std::nullopt, is_awaited);
    coverage_.note_missed(dag, stretch);
  }
}

void SlotScheduler::move_mark(const DagEntry& dag, Time mark) {
  if (mark > dag.record.slot_mark) dags_.update(dag, [&](DagRecord& record) { record.slot_mark = mark; });
}

void SlotScheduler::miss_until(const DagEntry& dag, const schedule::Schedule& schedule, Time until, MissReason reason) {
  const auto first = first_slot_until(dag, schedule, until);
  if (!first) return;
  const Time last = schedule.latest(until).value_or(*first);
  const auto count = schedule.count(*first, last);

  const auto [entry, is_first] = last_missed_.try_emplace(dag.id());
  MissedSlots& range = entry->second;
  if (!is_first && range.reason == reason && range.last == dag.record.slot_mark) {
    range.last = last;
    range.count = range.count && count ? std::optional(*range.count + *count) : std::nullopt;
  } else {
    range = {context_.batch.next_serial(), dag.id(), *first, last, count, reason};
    context_.batch.log(
        reason == MissReason::Late ? Notice::Level::Warning : Notice::Level::Info,
        fmt::format("{} missed {} from {} ({})", dag.id(), count ? count_of(*count, "slot") : "many slots",
                    schedule::slot_name(*first, dag.definition ? dag.definition->timezone : "UTC"), name_of(reason)));
  }
  context_.batch.save(range);
  coverage_.note_missed(dag, {interval_of(schedule, *first).start, last});

  if (reason == MissReason::Late) {
    // The DAG's very first slots may be missed too, and the first run that it gets has to make up for them.
    if (!dag.record.since) since_.set_first_mark(dag, schedule.previous(*first).value_or(*first));
    const std::set<RunId>& running = runs_.of_dag(dag.id()).running;
    const std::optional<Interval>& outage = context_.last_outage;
    const bool was_in_outage = outage && *first <= outage->end && last >= outage->start - kOnTime;
    const bool was_busy = !was_in_outage && last >= context_.started_at && !running.empty();
    context_.emit(SlotsMissed{{.dag = dag.id(), .first = *first, .last = last, .count = count},
                              was_busy ? std::optional(*running.begin()) : std::nullopt,
                              was_in_outage ? outage : std::nullopt});
  }
  move_mark(dag, last);
}

// Returns the newest due slot, which is left to run.
std::optional<Time> SlotScheduler::miss_all_but_newest(const DagEntry& dag) {
  const Time now = context_.now.wall;
  const auto first = first_slot_until(dag, *dag.schedule, now);
  if (!first || dag.schedule->next(*first) > now) return first;
  const Time newest = dag.schedule->latest(now).value_or(*first);
  miss_until(dag, *dag.schedule, newest - 1s, MissReason::Late);
  return newest;
}

std::optional<Time> SlotScheduler::take(const DagEntry& dag) {
  if (!takes_slots(dag, context_.limits)) return std::nullopt;
  const Time now = context_.now.wall;
  const Catchup catchup = dag.definition->catchup;
  const auto slot = catchup == Catchup::All ? first_slot_until(dag, *dag.schedule, now) : miss_all_but_newest(dag);
  if (!slot) return std::nullopt;
  const bool is_on_time = *slot >= context_.started_at && now - *slot <= kOnTime;
  if (catchup == Catchup::None && !is_on_time) return std::nullopt;
  move_mark(dag, *slot);
  context_.emit(SlotStarted{dag.id(), is_on_time});
  return slot;
}

void SlotScheduler::miss_late(const DagEntry& dag) {
  if (!context_.limits.follows_schedules) return pass_over_due(dag);
  if (misses_slots_in_pause(dag)) {
    // Nobody has asked for the pause of a DAG that looks renamed, so it may run its newest slot once it has taken over.
    const bool keeps_newest = !dag.record.likely_renamed_from.empty() && dag.definition->catchup == Catchup::Latest;
    const Time now = context_.now.wall;
    const Time until = keeps_newest ? dag.schedule->latest(now).value_or(now) - 1s : now;
    return miss_until(dag, *dag.schedule, until, MissReason::Paused);
  }
  if (!takes_slots(dag, context_.limits)) return;
  if (dag.definition->catchup == Catchup::Latest) miss_all_but_newest(dag);
  if (dag.definition->catchup == Catchup::None) miss_until(dag, *dag.schedule, context_.now.wall, MissReason::Late);
}

void SlotScheduler::miss_all_due(const DagEntry& dag, const std::optional<schedule::Schedule>& schedule,
                                 MissReason reason) {
  if (schedule && context_.limits.follows_schedules) {
    miss_until(dag, *schedule, context_.now.wall, reason);
  } else if (schedule) {
    pass_over(dag, *schedule);
  }
  move_mark(dag, context_.now.wall);
}

void SlotScheduler::leave_schedule(const DagEntry& dag, const std::optional<schedule::Schedule>& earlier,
                                   MissReason reason) {
  miss_all_due(dag, earlier, reason);
  if (!earlier || !dag.schedule || !dag.record.since) return;
  const Time now = context_.now.wall;
  const Interval between{earlier->latest(now).value_or(now), dag.schedule->latest(now).value_or(now)};
  if (is_empty(between)) return;
  if (context_.limits.follows_schedules) return coverage_.note_missed(dag, between);
  coverage_.set(dag, between, SpanState::Awaited, is_unknown);
}

}  // namespace dagward::engine
