#include "dagward/schedule/schedule.hpp"

#include <algorithm>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::schedule {
namespace {

constexpr auto kNicknames = names("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually");
constexpr auto kNicknameFields =
    names("0 * * * *", "0 0 * * *", "0 0 * * *", "0 0 * * 0", "0 0 1 * *", "0 0 1 1 *", "0 0 1 1 *");

/// This is later than the changes that the zone database lists, so a rule that fires after it goes on firing.
constexpr Time kSettledRules = std::chrono::sys_days(std::chrono::year(2040) / 1 / 1);

Time next_multiple(Time after, Duration period) {
  const Duration into_period = (after.time_since_epoch() % period + period) % period;
  return after - into_period + period;
}

}  // namespace

Result<Schedule::Rule> Schedule::parse_rule(std::string_view text) {
  const std::string lower = lower_ascii(trim(text));
  if (lower.starts_with("every")) {
    const auto period = parse_duration(trim(trim(text).substr(std::string_view("every").size())));
    if (!period) return std::unexpected("after 'every', " + period.error());
    if (*period < 1s || *period % 1s != 0s) return std::unexpected("'every' takes whole seconds, from 1s up");
    return *period;
  }
  if (const auto* known = std::ranges::find(kNicknames, lower); known != kNicknames.end()) {
    text = kNicknameFields.at(static_cast<std::size_t>(known - kNicknames.begin()));
  } else if (split_words(lower).size() <= 1 || lower.starts_with('@')) {
    const std::string hint = did_you_mean(lower, kNicknames);
    return std::unexpected(in_quotes(text) + " is not a schedule" +
                           (hint.empty() ? "; write five cron fields, '@daily' or 'every 15m'" : hint));
  }
  auto cron = Cron::parse(text);
  if (!cron) return std::unexpected(cron.error());
  return *cron;
}

Result<Schedule> Schedule::parse(std::span<const std::string> rules, const Zone& zone,
                                 std::span<const std::string> holidays) {
  auto days_off = Holidays::parse(holidays);
  if (!days_off) return std::unexpected(days_off.error());
  Schedule schedule;
  schedule.holidays_ = std::move(*days_off);
  schedule.zone_ = zone;
  for (const std::string& text : rules) {
    const auto rule = parse_rule(text);
    if (!rule) return std::unexpected(rule.error());
    if (const auto* cron = std::get_if<Cron>(&*rule); cron != nullptr && !cron->next(kSettledRules, zone, {})) {
      return std::unexpected(in_quotes(text) + " never fires: no date has that time");
    }
    schedule.rules_.push_back(*rule);
  }
  return schedule;
}

Result<Schedule> Schedule::of(const Dag& dag) {
  const auto zone = find_zone(dag.timezone);
  return zone ? parse(dag.schedules, *zone, dag.holidays) : std::unexpected(zone.error());
}

cctz::civil_day Schedule::day_of(Time time) const { return cctz::civil_day(cctz::convert(time, zone_)); }

Time Schedule::start_of(cctz::civil_day day) const { return cctz::convert(cctz::civil_second(day), zone_); }

std::optional<Time> Schedule::next(Time after) const {
  auto slot = next_firing(after);
  while (slot && !holidays_.days().empty() && holidays_.contains(day_of(*slot)))
    slot = next_firing(std::max(*slot, start_of(day_of(*slot) + 1) - 1s));
  return slot;
}

std::optional<Time> Schedule::next_firing(Time after) const {
  std::optional<Time> soonest;
  for (const Rule& rule : rules_) {
    const auto* cron = std::get_if<Cron>(&rule);
    const auto firing =
        cron != nullptr ? cron->next(after, zone_, holidays_) : next_multiple(after, std::get<Duration>(rule));
    if (firing && (!soonest || *firing < *soonest)) soonest = firing;
  }
  return soonest;
}

// This searches by means of `next`, so that the two can never disagree about a clock change.
std::optional<Time> Schedule::latest(Time until) const {
  const auto slot_after = [&](Time after) -> std::optional<Time> {
    const auto slot = next(after);
    return slot && *slot <= until ? slot : std::nullopt;
  };
  std::optional<Time> found;
  for (Duration back = 1s; !found && back < std::chrono::years(100); back *= 4) found = slot_after(until - back);
  if (!found) return std::nullopt;
  for (Time none_after = until; slot_after(*found);) {
    const Time middle = *found + (none_after - *found) / 2;
    if (const auto later = slot_after(middle)) {
      found = later;
    } else {
      none_after = middle;
    }
  }
  return found;
}

}  // namespace dagward::schedule
