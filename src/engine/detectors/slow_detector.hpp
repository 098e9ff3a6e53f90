#pragma once

#include "engine/incidents/incident_tracker.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Opens and resolves the `slow` incident of an attempt that takes far longer than usual, or whose progress has all but
/// stopped. Runs of one DAG share a task's incident, and the run that opened it is the one to resolve it.
class SlowDetector {
 public:
  SlowDetector(Context& context, ActiveRuns& runs, const TaskBaselines& baselines, IncidentTracker& incidents)
      : context_(context), runs_(runs), baselines_(baselines), incidents_(incidents) {}

  /// Makes the next decision check the attempt.
  void note_progress(TaskKey task) { checks_.set(task, context_.now.steady); }
  void note_end(const AttemptEnded& attempt);
  void check_due();
  [[nodiscard]] std::optional<SteadyTime> next_due() const { return checks_.next(); }

 private:
  void check(const Run& run, TaskIndex task);
  void report(const Run& run, TaskIndex task, std::string cause, const char* signature);
  [[nodiscard]] bool is_open_for(const IncidentKey& key, RunId run) const;

  Context& context_;
  ActiveRuns& runs_;
  const TaskBaselines& baselines_;
  IncidentTracker& incidents_;
  DueTimes<SteadyTime, TaskKey> checks_;
};

}  // namespace dagward::engine
