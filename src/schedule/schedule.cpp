#include "dagward/schedule/schedule.hpp"

#include <algorithm>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::schedule {
namespace {

constexpr auto kNicknames = names("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually");
constexpr auto kNicknameFields =
    names("0 * * * *", "0 0 * * *", "0 0 * * *", "0 0 * * 0", "0 0 1 * *", "0 0 1 1 *", "0 0 1 1 *");

constexpr std::int64_t kMostSlotsCounted = 2000;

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

Result<Schedule> Schedule::parse(std::span<const std::string> rules, const Zone& zone) {
  Schedule schedule;
  schedule.zone_ = zone;
  for (const std::string& text : rules) {
    const auto rule = parse_rule(text);
    if (!rule) return std::unexpected(rule.error());
    if (const auto* cron = std::get_if<Cron>(&*rule); cron != nullptr && !cron->next(kSettledRules, zone)) {
      return std::unexpected(in_quotes(text) + " never fires: no date has that time");
    }
    schedule.rules_.push_back(*rule);
  }
  return schedule;
}

Result<Schedule> Schedule::of(const Dag& dag) {
  const auto zone = find_zone(dag.timezone);
  return zone ? parse(dag.schedules, *zone) : std::unexpected(zone.error());
}

std::optional<Time> Schedule::next(Time after) const {
  std::optional<Time> soonest;
  for (const Rule& rule : rules_) {
    const auto* cron = std::get_if<Cron>(&rule);
    const auto firing = cron != nullptr ? cron->next(after, zone_) : next_multiple(after, std::get<Duration>(rule));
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

std::optional<std::int64_t> Schedule::count(Time first, Time last) const {
  if (rules_.size() == 1 && std::holds_alternative<Duration>(rules_.front())) {
    return (last - first) / std::get<Duration>(rules_.front()) + 1;
  }
  std::int64_t slots = 0;
  for (std::optional<Time> slot = first; slot && *slot <= last; slot = next(*slot)) {
    if (++slots > kMostSlotsCounted) return std::nullopt;
  }
  return slots;
}

}  // namespace dagward::schedule
