#pragma once

#include "dagward/model/answers/period_report.hpp"

namespace dagward::api {

/// Sums up the history from some time until now. Any thread but the daemon's loop may call, and calls block.
class ReportService {
 public:
  virtual ~ReportService() = default;

  /// Finds the DAGs that have the tag and the owner.
  virtual Answer<ChosenDags> chosen_dags(const Selectors& selectors) = 0;
  virtual Answer<PeriodReport> report(Time since, const ChosenDags& dags) = 0;
};

}  // namespace dagward::api
