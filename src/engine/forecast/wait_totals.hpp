#pragma once

#include <algorithm>
#include <unordered_map>

#include "dagward/model/answers/forecast.hpp"

namespace dagward::engine {

/// Sums up a forecast's waits for each task, and for the runs of each DAG.
class WaitTotals {
 public:
  explicit WaitTotals(Time end) : end_(end) {}

  /// `task` is empty for the wait of a run, whose constraints are all of one kind.
  void add(const std::string& dag, const std::string& task, Interval wait, std::vector<Constraint> constraints) {
    const Duration length = wait.end - wait.start;
    if (length < kShortestDelay) return;
    const auto kind = task.empty() ? std::optional(constraints.at(0).kind) : std::nullopt;
    WaitForecast& total = totals_[dag][{task, kind}];
    ++total.count;
    total.total += length;
    if (length > total.longest)
      total = {dag, task, total.count, total.total, length, wait.start, wait.end == end_, std::move(constraints)};
  }

  void report(Forecast& forecast) {
    for (auto& [dag, totals] : totals_) {
      for (auto& [key, total] : totals) forecast.waits.push_back(std::move(total));
    }
    std::ranges::sort(forecast.waits, [](const WaitForecast& one, const WaitForecast& other) {
      return std::tie(other.longest, one.dag, one.task, one.from) <
             std::tie(one.longest, other.dag, other.task, other.from);
    });
  }

 private:
  Time end_;
  /// By DAG, and then by task, or by the kind of constraint for runs.
  std::unordered_map<std::string, std::map<std::pair<std::string, std::optional<Constraint::Kind>>, WaitForecast>>
      totals_;
};

}  // namespace dagward::engine
