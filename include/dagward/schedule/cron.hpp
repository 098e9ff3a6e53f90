#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string_view>

#include "dagward/schedule/holidays.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::schedule {

/// Five cron fields, with Debian cron's meaning, and with Quartz's `L`, `W` and `#`.
class Cron {
 public:
  using MinutesOfDay = std::bitset<1440>;

  static Result<Cron> parse(std::string_view text);

  /// Returns the first time later than `after` at which the rule fires. The holidays only tell it which days are
  /// working days, for `W`.
  [[nodiscard]] std::optional<Time> next(Time after, const Zone& zone, const Holidays& holidays) const;

  /// Whether the rule fires on this day.
  [[nodiscard]] bool matches(cctz::civil_day day, const Holidays& holidays) const;
  /// When it fires on such a day, if the clocks do not change.
  [[nodiscard]] const MinutesOfDay& minutes_of_day() const { return minutes_of_day_; }

 private:
  using Values = std::bitset<60>;

  Result<void> read_days(std::string_view field);
  Result<void> read_weekdays(std::string_view field);
  [[nodiscard]] bool is_chosen_working_day(cctz::civil_day day, const Holidays& holidays) const;
  [[nodiscard]] cctz::civil_day next_candidate(cctz::civil_day day) const;
  [[nodiscard]] std::optional<cctz::civil_minute> first_match(cctz::civil_minute from, cctz::year_t last_year,
                                                              const Holidays& holidays) const;

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  MinutesOfDay minutes_of_day_;
  bool last_day_ = false;
  /// Bit N stands for the working day that is nearest to the Nth of the month, and bit 0 for the last working day.
  Values working_days_;
  /// For each weekday, bit N stands for its Nth occurrence in the month, and bit 0 for its last.
  std::array<std::bitset<7>, 7> nth_weekdays_{};
  bool either_day_ = false;  ///< Neither day field starts with `*`, so a day needs to match only one of them.
  /// Neither the minute nor the hour starts with `*`, so a clock change neither skips nor repeats a firing.
  bool fixed_time_ = false;
};

}  // namespace dagward::schedule
