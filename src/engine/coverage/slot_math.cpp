#include "engine/coverage/slot_math.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kDateLength = 10;

/// Parses the end of a range. A bare date includes that whole day, which a clock change can make 23 or 25 hours long.
Result<Time> parse_end(const std::string& text, const schedule::Zone& zone) {
  auto time = schedule::parse_in_zone(text, zone);
  if (!time || text.size() > kDateLength) return time;
  const cctz::civil_day day(cctz::convert(std::chrono::floor<std::chrono::seconds>(*time), zone));
  return Time(cctz::convert(cctz::civil_second(day + 1), zone)) - 1us;
}

/// A slot as Dagward prints it ends in the name of its zone. This takes that name off, and returns the zone.
schedule::Zone take_zone(std::string& text, const schedule::Zone& otherwise) {
  const std::size_t space = text.rfind(' ');
  if (space == std::string::npos) return otherwise;
  const auto named = schedule::find_zone(text.substr(space + 1));
  if (!named) return otherwise;
  text.resize(space);
  return *named;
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

Interval intervals_of_slots_in(const schedule::Schedule& slots, Interval stretch) {
  return {slots.latest(stretch.start).value_or(stretch.start), slots.latest(stretch.end).value_or(stretch.start)};
}

Answer<Interval> parse_range(const SlotRange& range, const schedule::Zone& zone) {
  using enum Refusal::Kind;
  auto [first, last] = range;
  const schedule::Zone zone_of_first = take_zone(first, zone);
  const schedule::Zone zone_of_last = take_zone(last, zone);
  const auto from = first.empty() ? kEarliestSlot : schedule::parse_in_zone(first, zone_of_first);
  const auto to = last.empty() ? kAllTime.end : parse_end(last, zone_of_last);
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
  Time last = slots.latest(range->end).value_or(range->start);
  // A time without an offset that a clock change repeats names both of its moments.
  if (const auto twice = zone.lookup(cctz::convert(std::chrono::floor<std::chrono::seconds>(range->end), zone));
      twice.kind == schedule::Zone::civil_lookup::REPEATED &&
      text.find_first_of("Zz+-", kDateLength) == std::string::npos && slots.latest(twice.post) == twice.post)
    last = twice.post;
  if (first == last) return first;
  const auto typed = [&](Time slot) { return schedule::format_in_zone(slot, zone); };
  if (first < last) {
    return refuse(Invalid, fmt::format("{} has several slots for {} in {}; name one, from {} to {}", dag.id,
                                       one_line(text), dag.timezone, typed(first), typed(last)));
  }
  return refuse(Invalid, fmt::format("{} has no slot at {} in {}; the nearest are {} and {}", dag.id, one_line(text),
                                     dag.timezone, typed(last), typed(first)));
}

}  // namespace dagward::engine
