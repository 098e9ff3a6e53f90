#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dagward/model/units.hpp"

namespace dagward::dagfile {

/// A part of a line that has a day, a month and a year.
struct WrittenDate {
  std::size_t start = 0;
  std::size_t end = 0;
  Result<std::string> date;  ///< It has the form 2026-01-31, or says why it is not certain which day is meant.
};

/// Finds the dates in a line, as people and spreadsheets write them.
std::vector<WrittenDate> find_dates(std::string_view line);

/// Whether the line has a number that is no year, and so may be a date that is cut short or mistyped.
bool has_number_besides_years(std::string_view line);

}  // namespace dagward::dagfile
