#pragma once

#include "engine/incidents/incident_tracker.hpp"

namespace dagward::engine {

/// Opens a `broken` incident when what is stored about DAGs lies in the future. Either the clock had been ahead, or it
/// is behind now, and only a person can tell which.
class ClockStepDetector {
 public:
  ClockStepDetector(Context& context, const DagRegistry& dags, IncidentTracker& incidents)
      : context_(context), dags_(dags), incidents_(incidents) {}

  /// Makes the next decision compare the DAGs with the clock.
  void note_change() { next_check_ = Time(); }
  void check_due();
  [[nodiscard]] std::optional<Time> next_due() const { return next_check_; }

 private:
  std::optional<Time> check();

  Context& context_;
  const DagRegistry& dags_;
  IncidentTracker& incidents_;
  std::optional<Time> next_check_ = Time();
};

bool is_ahead_of_clock(const DagRecord& dag, Time now);

}  // namespace dagward::engine
