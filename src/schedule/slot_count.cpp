// Counts slots without visiting each of them.

#include <algorithm>
#include <limits>

#include "dagward/schedule/schedule.hpp"

namespace dagward::schedule {
namespace {

/// Rules with `every` among others do not repeat day by day, so each of their slots has to be visited.
constexpr std::int64_t kMostMixedSlots = 2000;
/// This bounds the work for cron rules, as the number of days times the number of rules.
constexpr std::int64_t kMostRuleDays = 200'000;
/// A clock change can repeat or skip a whole day, so it affects slots for up to this long.
constexpr Duration kReachOfClockChange = 25h;

std::int64_t multiples_until(Time time, Duration period) {
  const Duration since_epoch = time.time_since_epoch();
  return since_epoch / period - (since_epoch % period < 0s ? 1 : 0);
}

}  // namespace

std::optional<std::int64_t> Schedule::count(Time first, Time last) const {
  if (last < first) return 0;
  const auto is_cron = [](const Rule& rule) { return std::holds_alternative<Cron>(rule); };
  if (rules_.size() == 1 && !is_cron(rules_.front())) return count_multiples(first, last);
  const bool is_too_long = (last - first) / 24h * std::ssize(rules_) > kMostRuleDays;
  if (std::ranges::all_of(rules_, is_cron) && !is_too_long) return count_by_days(first, last);
  const std::int64_t slots = count_one_by_one(first, last, kMostMixedSlots + 1);
  return slots > kMostMixedSlots ? std::nullopt : std::optional(slots);
}

std::int64_t Schedule::count_one_by_one(Time first, Time last, std::int64_t most) const {
  std::int64_t slots = 0;
  for (auto slot = next(first - 1us); slot && *slot <= last && slots < most; slot = next(*slot)) ++slots;
  return slots;
}

std::int64_t Schedule::count_multiples(Time first, Time last) const {
  const auto multiples = [period = std::get<Duration>(rules_.front())](Time from, Time until) -> std::int64_t {
    return until < from ? 0 : multiples_until(until, period) - multiples_until(from - 1us, period);
  };
  std::int64_t slots = multiples(first, last);
  for (const cctz::civil_day day : holidays_.days())
    slots -= multiples(std::max(first, start_of(day)), std::min(last, start_of(day + 1) - 1us));
  return slots;
}

std::int64_t Schedule::count_on_plain_day(cctz::civil_day day) const {
  if (holidays_.contains(day)) return 0;
  Cron::MinutesOfDay minutes;
  for (const Rule& rule : rules_) {
    if (const Cron& cron = std::get<Cron>(rule); cron.matches(day, holidays_)) minutes |= cron.minutes_of_day();
  }
  return static_cast<std::int64_t>(minutes.count());
}

// The days at either end, and those around a clock change, are left to `next`, so that the two can never disagree.
std::int64_t Schedule::count_by_days(Time first, Time last) const {
  std::int64_t slots = 0;
  for (Time from = first; from <= last;) {
    cctz::civil_day day = day_of(from);
    cctz::civil_day plain_until = from == start_of(day) ? day_of(last) : day;
    if (Zone::civil_transition change; zone_.next_transition(from - kReachOfClockChange, &change))
      plain_until = std::min(plain_until, cctz::civil_day(std::min(change.from, change.to)));
    if (day < plain_until) {
      for (; day < plain_until; ++day) slots += count_on_plain_day(day);
      from = start_of(day);
    } else {
      // Where the clock goes back across midnight, the next day has begun once already.
      const Time end = start_of(day + 1) > from ? start_of(day + 1) : start_of(day + 2);
      slots += count_one_by_one(from, std::min(last, end - 1us), std::numeric_limits<std::int64_t>::max());
      from = end;
    }
  }
  return slots;
}

}  // namespace dagward::schedule
