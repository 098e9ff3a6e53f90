#include "dagward/engine/coverage_days.hpp"

#include <algorithm>

#include "engine/catalog/dag_entry.hpp"
#include "engine/coverage/slot_math.hpp"

namespace dagward::engine {
namespace {

constexpr cctz::civil_day kEpochDay(1970, 1, 1);

/// Gathers the states of one day's slots.
struct DayTally {
  Time end;  ///< The next day starts then.
  std::optional<Time> first_slot;
  DayState worst = DayState::NoSlot;
  bool lacks_runs = false;
  std::optional<Time> first_gap;
  Time gaps_until;  ///< No gap of the day is later than this.

  /// Takes in the state of the slots from `first` to `last`, some of which may be on other days.
  void add(DayState state, Time first, Time last) {
    if (!first_slot || *first_slot > last) return;
    worst = std::max(worst, state);
    lacks_runs = lacks_runs || state == DayState::NotRun || state == DayState::Upcoming;
    if (!is_gap(state)) return;
    if (!first_gap) first_gap = std::max(first, *first_slot);
    gaps_until = std::min(last, end - 1us);
  }

  [[nodiscard]] DayState state() const {
    return lacks_runs && (worst == DayState::Done || worst == DayState::Accepted) ? DayState::Partial : worst;
  }
};

std::vector<DayTally> empty_tallies(const SlotStates& states, Date first_day, Date last_day) {
  const schedule::Zone zone = zone_of(*states.definition);
  const auto start_of = [&](Date day) {
    return Time(cctz::convert(cctz::civil_second(kEpochDay + day.time_since_epoch().count()), zone));
  };
  std::vector<DayTally> tallies;
  std::optional<Time> slot = states.slots.next(start_of(first_day) - 1us);
  for (Date day = first_day; day <= last_day; ++day) {
    DayTally& tally = tallies.emplace_back(start_of(day + std::chrono::days(1)));
    if (slot && *slot < tally.end) tally.first_slot = std::exchange(slot, states.slots.next(tally.end - 1us));
  }
  return tallies;
}

void add_to_days(std::vector<DayTally>& tallies, DayState state, Time first, Time last) {
  if (first > last) return;
  for (auto day = std::ranges::upper_bound(tallies, first, {}, &DayTally::end); day != tallies.end(); ++day) {
    day->add(state, first, last);
    if (last < day->end) return;
  }
}

std::vector<GapDays> gap_days_of(const std::vector<DayTally>& tallies, const schedule::Schedule& slots) {
  std::vector<GapDays> gaps;
  bool goes_on = false;
  for (std::size_t day = 0; day < tallies.size(); ++day) {
    const DayTally& tally = tallies[day];
    if (tally.first_gap) {
      if (!goes_on) gaps.push_back({.first_day = day, .first_slot = *tally.first_gap});
      gaps.back().last_day = day;
    }
    if (tally.first_slot) goes_on = tally.first_gap.has_value();
  }
  for (GapDays& gap : gaps) gap.last_slot = slots.latest(tallies[gap.last_day].gaps_until).value_or(gap.first_slot);
  return gaps;
}

}  // namespace

Date today_of(const SlotStates& states) {
  const cctz::civil_day today(cctz::convert(states.now, zone_of(*states.definition)));
  return Date(std::chrono::days(today - kEpochDay));
}

DagDays days_of(const SlotStates& states, Date first_day, Date last_day) {
  const schedule::Schedule& slots = states.slots;
  std::vector<DayTally> tallies = empty_tallies(states, first_day, last_day);
  for (const auto& [stretch, state] : states.stretches)
    add_to_days(tallies, state, first_slot_in(slots, stretch), std::min(last_slot_in(slots, stretch), states.now));
  if (const auto next = slots.next(states.now)) add_to_days(tallies, DayState::Upcoming, *next, kAllTime.end);

  DagDays found{states.definition, today_of(states), states.gap_slots, {}, gap_days_of(tallies, slots)};
  found.days.reserve(tallies.size());
  for (const DayTally& tally : tallies) found.days.push_back(tally.state());
  return found;
}

}  // namespace dagward::engine
