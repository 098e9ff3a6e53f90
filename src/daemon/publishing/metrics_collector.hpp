#pragma once

#include "dagward/engine/engine.hpp"
#include "dagward/model/answers/measures.hpp"

namespace dagward::daemon {

/// Keeps the numbers for /metrics. Counts come from batches that are stored, and the rest from a look at the engine,
/// so that all of it outlasts the engine while the database is away. It lives on the loop.
class MetricsCollector {
 public:
  explicit MetricsCollector(Time now) : measures_{.started_at = now} {}

  /// `commit` is how long the batch took to store, where that is known.
  void count(const engine::Effects& effects, std::optional<Duration> commit, std::span<const Duration> dispatches);
  void look_at(const engine::Engine& engine, Instant now);

  [[nodiscard]] const Measures& measures() const { return measures_; }

 private:
  /// One task's outputs as they were last reported. The engine knows only those of successes, and a drop to 0 is none.
  struct Reported {
    std::map<OutputKey, double> since_last_run;
    std::map<OutputKey, double> earlier;  ///< Of one run only, or a matrix's passing instances would pile up.
  };

  void follow_definition(const Dag& definition, DagMeasures& dag);

  Measures measures_;
  std::map<std::string, std::map<std::string, Reported>> reported_;  ///< By DAG and task.
};

}  // namespace dagward::daemon
