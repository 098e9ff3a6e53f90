#pragma once

#include "dagward/model/answers/forecast.hpp"

namespace dagward::engine {

/// Gathers what a forecast has had to assume, and of which DAGs and tasks.
class Assumptions {
 public:
  /// Only the first detail of a DAG or a task is kept.
  void note(Assumption::Kind kind, const std::string& dag, const std::string& task = "",
            const std::string& detail = "") {
    subjects_[kind].try_emplace({dag, task}, detail);
  }

  /// Appends one assumption for each kind that was noted. `assumed` is the duration of a task that has no history.
  void report(Duration assumed, Forecast& forecast) const;

 private:
  std::map<Assumption::Kind, std::map<std::pair<std::string, std::string>, std::string>> subjects_;
};

}  // namespace dagward::engine
