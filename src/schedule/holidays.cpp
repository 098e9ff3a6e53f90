#include "dagward/schedule/holidays.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::schedule {

Result<Holidays> Holidays::parse(std::span<const std::string> dates) {
  Holidays holidays;
  for (const std::string& date : dates) {
    const auto midnight = parse_time(date);
    if (!midnight) return std::unexpected(in_quotes(date) + " is not a date");
    holidays.days_.push_back(cctz::civil_day(1970, 1, 1) + midnight->time_since_epoch() / 24h);
  }
  std::ranges::sort(holidays.days_);
  holidays.days_.erase(std::ranges::unique(holidays.days_).begin(), holidays.days_.end());
  return holidays;
}

bool Holidays::contains(cctz::civil_day day) const { return std::ranges::binary_search(days_, day); }

bool Holidays::is_working_day(cctz::civil_day day) const {
  return cctz::get_weekday(day) < cctz::weekday::saturday && !contains(day);
}

}  // namespace dagward::schedule
