#pragma once

#include <cctz/civil_time.h>

#include <span>
#include <string>
#include <vector>

#include "dagward/model/units.hpp"

namespace dagward::schedule {

/// Days on which nobody works, besides Saturdays and Sundays.
class Holidays {
 public:
  /// Each date has the form 2026-01-31.
  static Result<Holidays> parse(std::span<const std::string> dates);

  [[nodiscard]] bool contains(cctz::civil_day day) const;
  [[nodiscard]] bool is_working_day(cctz::civil_day day) const;
  /// The holidays in order.
  [[nodiscard]] const std::vector<cctz::civil_day>& days() const { return days_; }

 private:
  std::vector<cctz::civil_day> days_;
};

}  // namespace dagward::schedule
