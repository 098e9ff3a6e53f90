#pragma once

// How slots and stretches of time relate. A slot's interval runs from just after the slot before it, up to and
// including the slot itself.

#include "dagward/model/answers/views.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::engine {

/// This is far enough from the year 1 that no zone or interval leads to an earlier time, which PostgreSQL would refuse.
inline constexpr Time kEarliestSlot = std::chrono::sys_days(std::chrono::year(1800) / 1 / 1);

/// It includes every slot's interval.
inline constexpr Interval kAllTime{kEarliestSlot - std::chrono::years(100),
                                   std::chrono::sys_days(std::chrono::year(9000) / 1 / 1)};

inline bool is_empty(Interval interval) { return interval.start >= interval.end; }
inline Interval overlap(Interval one, Interval other) {
  return {std::max(one.start, other.start), std::min(one.end, other.end)};
}

Interval interval_of(const schedule::Schedule& slots, Time slot);
/// Returns the first slot whose interval overlaps the stretch.
Time first_slot_in(const schedule::Schedule& slots, Interval stretch);
/// Returns the last slot whose interval overlaps the stretch.
Time last_slot_in(const schedule::Schedule& slots, Interval stretch);
/// Widens the stretch to the intervals of all the slots that overlap it.
Interval whole_slots(const schedule::Schedule& slots, Interval stretch);
/// Returns the intervals of the slots that lie within the stretch.
Interval intervals_of_slots_in(const schedule::Schedule& slots, Interval stretch);

/// Parses the slots that an operator has typed. The result has the slots that are later than its start, up to its end.
Answer<Interval> parse_range(const SlotRange& range, const schedule::Zone& zone);
/// Finds the one slot that a time or a bare date names.
Answer<Time> parse_slot(const std::string& text, const schedule::Schedule& slots, const Dag& dag);

}  // namespace dagward::engine
