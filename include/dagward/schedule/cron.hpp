#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string_view>

#include "dagward/schedule/zone.hpp"

namespace dagward::schedule {

/// Five cron fields, with Debian cron's meaning.
class Cron {
 public:
  static Result<Cron> parse(std::string_view text);

  /// Returns the first time later than `after` at which the rule fires.
  [[nodiscard]] std::optional<Time> next(Time after, const Zone& zone) const;

 private:
  using Values = std::bitset<60>;

  Result<void> read_days(std::string_view field);
  Result<void> read_weekdays(std::string_view field);
  [[nodiscard]] bool matches(cctz::civil_day day) const;
  [[nodiscard]] std::optional<cctz::civil_minute> first_match(cctz::civil_minute from, cctz::year_t last_year) const;

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  bool last_day_ = false;
  /// For each weekday, bit N stands for its Nth occurrence in the month, and bit 0 for its last.
  std::array<std::bitset<7>, 7> nth_weekdays_{};
  bool either_day_ = false;  ///< Neither day field starts with `*`, so a day needs to match only one of them.
  /// Neither the minute nor the hour starts with `*`, so a clock change neither skips nor repeats a firing.
  bool fixed_time_ = false;
};

}  // namespace dagward::schedule
