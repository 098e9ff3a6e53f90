#include "engine/coverage/slot_math.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {
namespace {

/// Parses the end of a range. A bare date includes that whole day, which a clock change can make 23 or 25 hours long.
Result<Time> parse_end(const std::string& text, const schedule::Zone& zone) {
  auto time = schedule::parse_in_zone(text, zone);
  if (!time || text.size() > std::string_view("2026-01-31").size()) return time;
  const cctz::civil_day day(cctz::convert(std::chrono::floor<std::chrono::seconds>(*time), zone));
  return Time(cctz::convert(cctz::civil_second(day + 1), zone)) - 1us;
}

}  // namespace

Interval interval_of(const schedule::Schedule& slots, Time slot) { return {slots.previous(slot).value_or(slot), slot}; }

Time first_slot_in(const schedule::Schedule& slots, Interval stretch) {
  return slots.next(stretch.start).value_or(stretch.end);
}

Time last_slot_in(const schedule::Schedule& slots, Interval stretch) {
  return slots.next(stretch.end - 1us).value_or(stretch.end);
}

Interval whole_slots(const schedule::Schedule& slots, Interval stretch) {
  return {slots.latest(stretch.start).value_or(stretch.start), last_slot_in(slots, stretch)};
}

Answer<Interval> parse_range(const SlotRange& range, const schedule::Zone& zone) {
  using enum Refusal::Kind;
  const auto from = range.from.empty() ? kEarliestSlot : schedule::parse_in_zone(range.from, zone);
  const auto to = range.to.empty() ? kAllTime.end : parse_end(range.to, zone);
  if (!from || !to) return refuse(Invalid, (from ? to : from).error() + " or 2026-01-31");
  if (*from > *to) return refuse(Invalid, "the range's start is after its end");
  return Interval{*from - 1us, *to};
}

Answer<Time> parse_slot(const std::string& text, const schedule::Schedule& slots, const Dag& dag) {
  using enum Refusal::Kind;
  const schedule::Zone zone = zone_of(dag);
  const auto range = parse_range({text, text}, zone);
  if (!range) return std::unexpected(range.error());
  if (range->start + 1us < kEarliestSlot) return refuse(Invalid, "a slot cannot be before the year 1800");
  const Time first = first_slot_in(slots, *range);
  const Time last = slots.latest(range->end).value_or(range->start);
  if (first == last) return first;
  const auto typed = [&](Time slot) { return schedule::format_in_zone(slot, zone); };
  if (first < last) {
    return refuse(Invalid, fmt::format("{} has several slots on {} in {}; name one, from {} to {}", dag.id,
                                       one_line(text), dag.timezone, typed(first), typed(last)));
  }
  return refuse(Invalid, fmt::format("{} has no slot at {} in {}; the nearest are {} and {}", dag.id, one_line(text),
                                     dag.timezone, typed(last), typed(first)));
}

}  // namespace dagward::engine
