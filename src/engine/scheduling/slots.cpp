#include "engine/scheduling/slots.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::engine {
namespace {

/// A slot that is noticed later than this was slept through, or jumped over by the clock.
constexpr Duration kOnTime = 1min;

bool takes_slots(const DagEntry& dag) { return dag.schedule && !dag.record.paused && !dag.is_retired(); }

std::optional<Time> first_slot_until(const DagEntry& dag, const schedule::Schedule& schedule, Time until) {
  const auto slot = schedule.next(dag.record.slot_mark);
  return slot && *slot <= until ? slot : std::nullopt;
}

}  // namespace

std::optional<Time> next_slot(const DagEntry& dag, Time now) {
  return takes_slots(dag) ? dag.schedule->next(std::max(now, dag.record.slot_mark)) : std::nullopt;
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
  if (!takes_slots(dag)) return std::nullopt;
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
  if (!takes_slots(dag)) return;
  if (dag.definition->catchup == Catchup::Latest) miss_all_but_newest(dag);
  if (dag.definition->catchup == Catchup::None) miss_until(dag, *dag.schedule, context_.now.wall, MissReason::Late);
}

void SlotScheduler::miss_all_due(const DagEntry& dag, const std::optional<schedule::Schedule>& schedule,
                                 MissReason reason) {
  if (schedule) miss_until(dag, *schedule, context_.now.wall, reason);
  move_mark(dag, context_.now.wall);
}

void SlotScheduler::leave_schedule(const DagEntry& dag, const std::optional<schedule::Schedule>& earlier,
                                   MissReason reason) {
  miss_all_due(dag, earlier, reason);
  if (!earlier || !dag.schedule || !dag.record.since) return;
  const Time now = context_.now.wall;
  const Interval between{earlier->latest(now).value_or(now), dag.schedule->latest(now).value_or(now)};
  if (!is_empty(between)) coverage_.note_missed(dag, between);
}

}  // namespace dagward::engine
