#pragma once

#include "engine/incidents/incident_tracker.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Opens and resolves the `stale` incident of a DAG that has gone too long without a success.
class StaleDetector {
 public:
  StaleDetector(Context& context, const DagRegistry& dags, const ActiveRuns& runs, IncidentTracker& incidents)
      : context_(context), dags_(dags), runs_(runs), incidents_(incidents) {}

  /// Opens or resolves the incident, and sets the time at which the DAG will be stale if nothing changes.
  void check(const DagEntry& dag);
  void check_due();
  [[nodiscard]] std::optional<Time> next_due() const { return checks_.next(); }

 private:
  [[nodiscard]] IncidentDetails describe(const DagEntry& dag, Time since) const;

  Context& context_;
  const DagRegistry& dags_;
  const ActiveRuns& runs_;
  IncidentTracker& incidents_;
  DueTimes<Time, std::string> checks_;
};

}  // namespace dagward::engine
