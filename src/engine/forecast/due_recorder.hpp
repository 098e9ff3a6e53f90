#pragma once

#include "dagward/model/answers/forecast.hpp"
#include "engine/detectors/late_detector.hpp"

namespace dagward::engine {

/// Records each `due` that a forecast misses, and when its slots are covered after all.
class DueRecorder {
 public:
  /// Its first check finds the slots that are late already.
  DueRecorder(const Context& context, const DagRegistry& dags, const DagGraph& graph, const Coverage& coverage,
              const LateDetector& detector);

  void note_changes(const Changes& changes);
  /// Looks at the DAGs whose `due` has come, and returns how many they were.
  std::int64_t check_due();
  [[nodiscard]] std::optional<Time> next_due() const { return checks_.next(); }

  void report(Forecast& forecast);

 private:
  struct Uncovered {
    Interval slots;
    std::size_t place = 0;  ///< Its position in `late_`.
  };

  void check(const DagEntry& dag);

  const Context& context_;
  const DagGraph& graph_;
  const Coverage& coverage_;
  const LateDetector& detector_;
  DueTimes<Time, std::string> checks_;
  std::vector<LateForecast> late_;
  std::map<std::string, std::map<Time, Uncovered>> uncovered_;  ///< By DAG, and then by the last of the slots.
};

}  // namespace dagward::engine
