#include "slots.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "review.hpp"
#include "since.hpp"

namespace dagward::engine {
namespace {

/// A slot that is noticed later than this was slept through, or jumped over by the clock.
constexpr Duration kOnTime = 1min;

bool takes_slots(const DagState& dag) { return dag.schedule && !dag.record.paused && !dag.record.retired_at; }

void move_mark(State& state, DagState& dag, Time mark) {
  if (mark <= dag.record.slot_mark) return;
  dag.record.slot_mark = mark;
  state.ledger.save(dag.record);
}

std::optional<Time> first_slot_until(const DagState& dag, Time until) {
  const auto slot = dag.schedule ? dag.schedule->next(dag.record.slot_mark) : std::nullopt;
  return slot && *slot <= until ? slot : std::nullopt;
}

void miss_until(State& state, DagState& dag, Time until, MissReason reason) {
  const auto first = first_slot_until(dag, until);
  if (!first || !dag.schedule) return;
  const Time last = dag.schedule->latest(until).value_or(*first);
  const auto count = dag.schedule->count(*first, last);
  std::optional<MissedSlots>& range = dag.last_missed;
  if (range && range->reason == reason && range->last == dag.record.slot_mark) {
    range->last = last;
    range->count = range->count && count ? std::optional(*range->count + *count) : std::nullopt;
  } else {
    range = MissedSlots{state.ledger.next_serial(), dag.record.id, *first, last, count, reason};
    state.ledger.note(
        reason == MissReason::Late ? Notice::Level::Warning : Notice::Level::Info,
        fmt::format("{} missed {} from {} ({})", dag.record.id, count ? count_of(*count, "slot") : "many slots",
                    format_time(*first), name_of(reason)));
  }
  state.ledger.save(*range);
  if (reason == MissReason::Late) {
    // The DAG's very first slots may be missed too, and the first run that it gets has to make up for them.
    if (!dag.record.since) count_since_from(state, dag, dag.schedule->previous(*first).value_or(*first));
    report_missed(state, dag, {.first = *first, .last = last, .count = count});
  }
  move_mark(state, dag, last);
}

/// Leaves only the newest of the due slots, and gives it.
std::optional<Time> keep_newest(State& state, DagState& dag) {
  const Time now = state.now.wall;
  const auto first = first_slot_until(dag, now);
  if (!first || !dag.schedule || dag.schedule->next(*first) > now) return first;
  const Time newest = dag.schedule->latest(now).value_or(*first);
  miss_until(state, dag, newest - 1s, MissReason::Late);
  return newest;
}

}  // namespace

std::optional<Time> take_slot(State& state, DagState& dag) {
  if (!takes_slots(dag)) return std::nullopt;
  const Catchup catchup = dag.definition->catchup;
  const auto slot = catchup == Catchup::All ? first_slot_until(dag, state.now.wall) : keep_newest(state, dag);
  if (!slot) return std::nullopt;
  if (catchup == Catchup::None && (*slot < state.started_at || state.now.wall - *slot > kOnTime)) return std::nullopt;
  move_mark(state, dag, *slot);
  report_slot_started(state, dag, *slot >= state.started_at && state.now.wall - *slot <= kOnTime);
  return slot;
}

void shed_late_slots(State& state, DagState& dag) {
  if (takes_slots(dag)) {
    if (dag.definition->catchup == Catchup::Latest) keep_newest(state, dag);
    if (dag.definition->catchup == Catchup::None) miss_until(state, dag, state.now.wall, MissReason::Late);
  }
  state.slots.set(dag.record.id, next_slot(dag, state.now.wall));
}

void skip_due_slots(State& state, DagState& dag, MissReason reason) {
  miss_until(state, dag, state.now.wall, reason);
  move_mark(state, dag, state.now.wall);
}

std::optional<Time> next_slot(const DagState& dag, Time now) {
  if (!takes_slots(dag) || !dag.schedule) return std::nullopt;
  return dag.schedule->next(std::max(now, dag.record.slot_mark));
}

}  // namespace dagward::engine
