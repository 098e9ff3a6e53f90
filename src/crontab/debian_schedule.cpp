#include "crontab/debian_schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward::crontab {
namespace {

constexpr auto kWeekdays = names("sun", "mon", "tue", "wed", "thu", "fri", "sat");

bool is_day_zero(std::string_view day) { return lower_ascii(day) == "sun" || parse_integer(day) == 0; }

/// Dagward takes a Sunday at the end of a range for day 7. To cron it is day 0, which leaves the range empty.
bool is_empty_to_cron(std::string_view item) {
  const auto ends = split(split(item, '/').front(), '-');
  return ends.size() == 2 && is_day_zero(ends[1]) && !is_day_zero(ends[0]);
}

bool names_last_day(std::string_view field) {
  return std::ranges::any_of(
      split(field, ','), [](std::string_view item) { return item.size() <= 2 && lower_ascii(item).ends_with('l'); });
}

bool looks_like_field(std::string_view word) {
  if (word.starts_with('/') || word.starts_with('-') || word.starts_with('#')) return false;
  std::string rest = lower_ascii(word);
  for (const std::string_view day : kWeekdays) {
    // A day's name alone could be a user or a program.
    for (std::size_t at = 0; word.size() > day.size() && (at = rest.find(day)) != std::string::npos;) rest.erase(at, 3);
  }
  return word.starts_with('*') || rest.find_first_not_of("0123456789*?,-/#") == std::string::npos;
}

}  // namespace

DebianSchedule as_in_debian(const std::string& rule) {
  if (rule.starts_with('@')) return {rule};
  std::vector<std::string_view> fields = split(rule, ' ');
  const std::string_view written = fields.back();
  std::vector<std::string> remarks;
  // Cron stops reading the field at a '#'.
  std::vector<std::string_view> items = split(written.substr(0, written.find('#')), ',');
  if (written.contains('#')) {
    remarks.push_back(
        fmt::format("cron reads the weekday {} as '{}', in every week", in_quotes(written), fmt::join(items, ",")));
  }
  if (const auto empty = std::ranges::find_if(items, is_empty_to_cron); empty != items.end()) {
    remarks.push_back(
        fmt::format("cron fires on no day of the range {}, since Sunday comes first in its week", in_quotes(*empty)));
    std::erase_if(items, is_empty_to_cron);
  }
  if (items.empty() && fields[2].starts_with('*'))
    return {std::nullopt, fmt::format("{}; this entry has never run", fmt::join(remarks, "; "))};
  const std::string weekdays = items.empty() ? "*" : fmt::to_string(fmt::join(items, ","));
  fields.back() = weekdays;
  const std::string kept = fmt::to_string(fmt::join(fields, " "));
  if (kept != rule) remarks.push_back(fmt::format("so the schedule is '{}'; change it if you meant otherwise", kept));
  if (names_last_day(fields[2]) || names_last_day(weekdays))
    remarks.emplace_back("Debian's cron refuses a crontab with an 'L'; here it means the last such day of the month");
  if (lower_ascii(fields[2]).contains('w'))
    remarks.emplace_back("Debian's cron refuses a crontab with a 'W'; here it means a working day");
  return {kept, fmt::to_string(fmt::join(remarks, "; "))};
}

std::size_t count_extra_fields(std::string_view command) {
  const auto words = split_words(command);
  return static_cast<std::size_t>(std::ranges::find_if_not(words, looks_like_field) - words.begin());
}

}  // namespace dagward::crontab
