#pragma once

#include "engine/detectors/slot_forecast.hpp"
#include "engine/incidents/incident_tracker.hpp"

namespace dagward::engine {

/// The slots of a DAG that were due last, and those that are due next.
struct DueSlots {
  Interval last;
  Time last_due;
  Interval next;
  Time next_due;
};

/// Carries out `due`. The `late` incident is critical while the slots that were due last are not covered. It opens
/// earlier, as a warning, once the usual durations show that the slots that are due next will not be covered in time.
class LateDetector {
 public:
  LateDetector(Context& context, const DagGraph& graph, const Coverage& coverage, const UpstreamCheck& upstreams,
               const ActiveRuns& runs, const TaskBaselines& baselines, IncidentTracker& incidents)
      : context_(context),
        graph_(graph),
        coverage_(coverage),
        upstreams_(upstreams),
        runs_(runs),
        baselines_(baselines),
        incidents_(incidents) {}

  /// Has the DAG checked after `delay`, along with the DAGs whose forecasts depend on it.
  void note_change(const std::string& dag, Duration delay = {});
  void check_due();
  [[nodiscard]] std::optional<Time> next_due() const { return checks_.next(); }

  /// It gives nothing if the DAG has no `due` or no slots, or is retired.
  [[nodiscard]] std::optional<DueSlots> due_slots(const DagEntry& dag) const;
  /// Says what the first of these slots is waiting for.
  [[nodiscard]] IncidentDetails describe(const DagEntry& dag, Interval uncovered) const;

 private:
  void check(const DagEntry& dag);
  [[nodiscard]] std::optional<Time> warn_of_next(const DagEntry& dag, Interval slots, Time due);

  Context& context_;
  const DagGraph& graph_;
  const Coverage& coverage_;
  const UpstreamCheck& upstreams_;
  const ActiveRuns& runs_;
  const TaskBaselines& baselines_;
  IncidentTracker& incidents_;
  DueTimes<Time, std::string> checks_;
  std::map<std::string, std::set<std::string>> dependents_;  ///< For each DAG, those whose forecasts depend on it.
};

}  // namespace dagward::engine
