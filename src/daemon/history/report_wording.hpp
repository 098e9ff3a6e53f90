#pragma once

#include "dagward/model/answers/period_report.hpp"

namespace dagward::daemon {

/// Says in one line how many runs there were, and how many entries each list has.
std::string summary_of(const PeriodReport& report);

/// Words the report as plain lines, the first of which is its summary. With their line breaks they take at most 6,000
/// bytes. Every list that has entries gets a share of those, and says how many entries it leaves out.
std::vector<std::string> lines_of(const PeriodReport& report);

}  // namespace dagward::daemon
