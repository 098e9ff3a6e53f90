// Turns the dates that an operator has typed into the slots of a backfill.

#include "dagward/engine/backfill_plan.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/catalog/dag_entry.hpp"

namespace dagward::engine {
namespace {

constexpr std::size_t kMostSlots = 100'000;

/// This is far enough from the year 1 that no zone or interval leads to an earlier time, which PostgreSQL would refuse.
constexpr Time kEarliestSlot = std::chrono::sys_days(std::chrono::year(1800) / 1 / 1);

/// Parses the end of a range. A bare date includes that whole day, which a clock change can make 23 or 25 hours long.
Result<Time> parse_end(const std::string& text, const schedule::Zone& zone) {
  auto time = schedule::parse_in_zone(text, zone);
  if (!time || text.size() > std::string_view("2026-01-31").size()) return time;
  const cctz::civil_day day(cctz::convert(std::chrono::floor<std::chrono::seconds>(*time), zone));
  return Time(cctz::convert(cctz::civil_second(day + 1), zone)) - 1us;
}

}  // namespace

Answer<PlannedBackfill> plan_backfill(const Dag& dag, const BackfillRequest& request, Time now) {
  using enum Refusal::Kind;
  if (dag.schedules.empty())
    return refuse(Conflict, in_quotes(dag.id) + " has no schedule, so it has no slots to backfill");
  if (!request.ignore_cursors && has_cursors(dag)) {
    return refuse(Conflict, fmt::format("{} has cursors, and a backfill run gets no DAGWARD_CURSOR and moves none; add "
                                        "--ignore-cursors if its tasks work from the interval without one, or else use "
                                        "'dagward cursor set'",
                                        in_quotes(dag.id)));
  }
  const auto zone = schedule::find_zone(dag.timezone);
  const auto slots = zone ? schedule::Schedule::parse(dag.schedules, *zone) : std::unexpected(zone.error());
  if (!slots) return refuse(Conflict, slots.error());
  const auto from = schedule::parse_in_zone(request.from, *zone);
  const auto to = parse_end(request.to, *zone);
  if (!from || !to) return refuse(Invalid, (from ? to : from).error() + " or 2026-01-31");
  if (*from > *to) return refuse(Invalid, "the backfill's start is after its end");
  if (*from < kEarliestSlot) return refuse(Invalid, "a backfill cannot start before the year 1800");

  PlannedBackfill plan;
  plan.timezone = dag.timezone;
  auto slot = slots->next(*from - 1us);
  for (; slot && *slot <= std::min(*to, now); slot = slots->next(*slot)) {
    if (plan.slots.size() == kMostSlots) {
      return refuse(Invalid, "that is over the limit of 100,000 slots for a backfill; those end at " +
                                 schedule::format_in_zone(plan.slots.back().end, *zone));
    }
    plan.slots.push_back({plan.slots.empty() ? slots->previous(*slot).value_or(*slot) : plan.slots.back().end, *slot});
  }
  plan.cut_at_now = slot && *slot <= *to;
  if (plan.slots.empty()) {
    return refuse(Invalid, fmt::format("{} has no slot from {} to {}{}", dag.id, one_line(request.from),
                                       one_line(request.to), plan.cut_at_now ? " that is due yet" : ""));
  }
  BackfillRecord& record = plan.backfill.record;
  record.dag = dag.id;
  record.first = plan.slots.front().end;
  record.last = plan.slots.back().end;
  record.parallel = request.parallel;
  record.created_at = now;
  return plan;
}

}  // namespace dagward::engine
