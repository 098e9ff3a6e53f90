#include "dagward/schedule/cron.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::schedule {
namespace {

struct Field {
  std::string_view title;
  int least;
  int most;
  std::string_view names;  ///< The names of the values, from `least` upwards.
};

constexpr Field kMinute{"minute", 0, 59, ""};
constexpr Field kHour{"hour", 0, 23, ""};
constexpr Field kDay{"day of the month", 1, 31, ""};
constexpr Field kMonth{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"};
constexpr Field kWeekday{"day of the week", 0, 7, "sun mon tue wed thu fri sat"};

/// A 29 February falls on each weekday within this many years.
constexpr int kLongestGapInYears = 41;

Result<int> read_value(std::string_view text, const Field& field) {
  const auto names = split_words(field.names);
  if (const auto named = std::ranges::find(names, lower_ascii(text)); named != names.end()) {
    return field.least + static_cast<int>(named - names.begin());
  }
  const auto number = parse_integer(text);
  if (number && *number >= field.least && *number <= field.most && !text.starts_with('-')) {
    return static_cast<int>(*number);
  }
  return std::unexpected(fmt::format("the {} must be from {} to {}{}, not {}", field.title, field.least, field.most,
                                     names.empty() ? "" : " or a three-letter name", in_quotes(text)));
}

/// Adds one item of a list: `*`, `5` or `1-5`, each with an optional `/step`.
Result<void> read_item(std::string_view item, const Field& field, std::bitset<60>& values) {
  const std::size_t slash = item.find('/');
  const bool stepped = slash != std::string_view::npos;
  const auto step = stepped ? parse_integer(item.substr(slash + 1)) : 1;
  if (!step || *step < 1 || *step > 9999) {
    return std::unexpected(fmt::format("the step in {} must be a number from 1 up", in_quotes(item)));
  }
  const std::string_view range = item.substr(0, slash);
  Result<int> first = field.least;
  Result<int> last = field.most;
  if (range != "*") {
    const std::size_t dash = range.find('-', 1);
    first = read_value(range.substr(0, dash), field);
    if (!first) return std::unexpected(first.error());
    if (dash != std::string_view::npos) {
      last = read_value(range.substr(dash + 1), field);
      if (!last) return std::unexpected(last.error());
    } else if (!stepped) {
      last = first;
    }
  }
  if (&field == &kWeekday && *last == 0 && *first > 0) last = 7;
  if (*first > *last) {
    return std::unexpected(fmt::format("the range {} runs backwards; write it as two ranges", in_quotes(range)));
  }
  for (std::int64_t value = *first; value <= *last; value += *step) values.set(static_cast<std::size_t>(value));
  return {};
}

Result<void> read_list(std::string_view list, const Field& field, std::bitset<60>& values) {
  for (const std::string_view item : split(list, ',')) {
    if (auto read = read_item(item, field, values); !read) return read;
  }
  return {};
}

std::size_t bit(int value) { return static_cast<std::size_t>(value); }

}  // namespace

Result<void> Cron::read_days(std::string_view field) {
  for (const std::string_view item : split(field, ',')) {
    if (item == "L" || item == "l") {
      last_day_ = true;
    } else if (lower_ascii(item) == "lw") {
      working_days_.set(0);
    } else if (lower_ascii(item).ends_with('w')) {
      const auto near = read_value(item.substr(0, item.size() - 1), {"number before 'W'", 1, 31, ""});
      if (!near) return std::unexpected(near.error());
      working_days_.set(bit(*near));
    } else if (auto read = read_item(item, kDay, days_); !read) {
      return read;
    }
  }
  return {};
}

Result<void> Cron::read_weekdays(std::string_view field) {
  for (const std::string_view item : split(field, ',')) {
    const bool last = item.size() == 2 && (item[1] == 'L' || item[1] == 'l');
    const std::size_t hash = item.find('#');
    if (!last && hash == std::string_view::npos) {
      if (auto read = read_item(item, kWeekday, weekdays_); !read) return read;
      continue;
    }
    const auto weekday = read_value(item.substr(0, last ? 1 : hash), kWeekday);
    if (!weekday) return std::unexpected(weekday.error());
    const auto nth = last ? Result<int>(0) : read_value(item.substr(hash + 1), {"number after '#'", 1, 5, ""});
    if (!nth) return std::unexpected(nth.error());
    nth_weekdays_.at(bit(*weekday % 7)).set(bit(*nth));
  }
  if (weekdays_[7]) weekdays_.set(0);
  return {};
}

Result<Cron> Cron::parse(std::string_view text) {
  const auto fields = split_words(text);
  if (fields.size() != 5) {
    return std::unexpected(
        fmt::format("{} has {}, but cron has five: minute, hour, day of the month, month and day of the week",
                    in_quotes(text), count_of(std::ssize(fields), "field")));
  }
  Cron cron;
  for (const Result<void>& read :
       {read_list(fields[0], kMinute, cron.minutes_), read_list(fields[1], kHour, cron.hours_),
        cron.read_days(fields[2]), read_list(fields[3], kMonth, cron.months_), cron.read_weekdays(fields[4])}) {
    if (!read) return std::unexpected(read.error());
  }
  cron.fixed_time_ = !fields[0].starts_with('*') && !fields[1].starts_with('*');
  cron.either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  if (cron.working_days_.any() && fields[2].contains(','))
    return std::unexpected("a day with 'W' stands alone; give each further day a schedule of its own, in a list");
  if (cron.either_day_ && cron.working_days_.any()) {
    return std::unexpected(fmt::format("with {}, the day of the week must be '*', or it would fire on each {} too",
                                       in_quotes(fields[2]), in_quotes(fields[4])));
  }
  const MinutesOfDay of_first_hour(cron.minutes_.to_ullong());
  for (std::size_t hour = 0; hour < 24; ++hour) {
    if (cron.hours_[hour]) cron.minutes_of_day_ |= of_first_hour << (hour * 60);
  }
  return cron;
}

// As in Quartz, the nearest working day is never in another month. Of two that are equally near, the earlier counts.
bool Cron::is_chosen_working_day(cctz::civil_day day, const Holidays& holidays) const {
  if (working_days_.none() || !holidays.is_working_day(day)) return false;
  const auto neighbour = [&](int step) -> std::optional<int> {
    for (cctz::civil_day other = day + step; other.month() == day.month(); other += step) {
      if (holidays.is_working_day(other)) return other.day();
    }
    return std::nullopt;
  };
  const auto before = neighbour(-1);
  const auto after = neighbour(1);
  const int last_served = after ? (day.day() + *after) / 2 : (cctz::civil_day(cctz::civil_month(day) + 1) - 1).day();
  for (int served = before ? (*before + day.day()) / 2 + 1 : 1; served <= last_served; ++served) {
    if (working_days_[bit(served)]) return true;
  }
  return !after && working_days_[0];
}

bool Cron::matches(cctz::civil_day day, const Holidays& holidays) const {
  if (!months_[bit(day.month())]) return false;
  const bool by_date =
      days_[bit(day.day())] || (last_day_ && (day + 1).day() == 1) || is_chosen_working_day(day, holidays);
  // Finding the weekday is most of the work, and the date often settles the answer.
  if (by_date == either_day_) return by_date;
  const std::size_t weekday = bit((static_cast<int>(cctz::get_weekday(day)) + 1) % 7);
  const auto& nth = nth_weekdays_.at(weekday);
  return weekdays_[weekday] || nth[bit((day.day() + 6) / 7)] || (nth[0] && (day + 7).month() != day.month());
}

/// Passes over the months, and the days of a month, that their numbers alone rule out.
cctz::civil_day Cron::next_candidate(cctz::civil_day day) const {
  if (months_[bit(day.month())]) {
    if (either_day_ || last_day_ || working_days_.any()) return day + 1;
    int next = day.day() + 1;
    while (next <= 31 && !days_[bit(next)]) ++next;
    const cctz::civil_day later(day.year(), day.month(), next);
    if (later.month() == day.month()) return later;
  }
  int month = day.month() + 1;
  while (month <= 12 && !months_[bit(month)]) ++month;
  return cctz::civil_day(day.year(), month, 1);
}

std::optional<cctz::civil_minute> Cron::first_match(cctz::civil_minute from, cctz::year_t last_year,
                                                    const Holidays& holidays) const {
  while (from.year() <= last_year) {
    const cctz::civil_day day(from);
    if (matches(day, holidays)) {
      for (int hour = from.hour(); hour < 24; ++hour) {
        if (!hours_[bit(hour)]) continue;
        for (int minute = hour == from.hour() ? from.minute() : 0; minute < 60; ++minute) {
          if (minutes_[bit(minute)]) return cctz::civil_minute(day.year(), day.month(), day.day(), hour, minute);
        }
      }
    }
    from = next_candidate(day);
  }
  return std::nullopt;
}

// Walks the stretches between clock changes. Within one, wall time and real time run in step.
std::optional<Time> Cron::next(Time after, const Zone& zone, const Holidays& holidays) const {
  auto anchor = std::chrono::floor<std::chrono::seconds>(after);
  cctz::civil_second anchor_wall = cctz::convert(anchor, zone);
  cctz::civil_minute from = cctz::civil_minute(anchor_wall) + 1;
  const cctz::year_t last_year = from.year() + kLongestGapInYears;
  while (const auto wall = first_match(from, last_year, holidays)) {
    const auto firing = anchor + std::chrono::seconds(cctz::civil_second(*wall) - anchor_wall);
    Zone::civil_transition change;
    if (zone.next_transition(anchor, &change) && change.from <= *wall) {
      anchor += std::chrono::seconds(change.from - anchor_wall);
      if (fixed_time_ && *wall < change.to) return anchor;
      anchor_wall = change.to;
      from = cctz::civil_minute(change.to + 59);
    } else if (fixed_time_ && zone.lookup(*wall).pre != firing) {
      from = *wall + 1;  // The second pass of a repeated hour.
    } else {
      return firing;
    }
  }
  return std::nullopt;
}

}  // namespace dagward::schedule
