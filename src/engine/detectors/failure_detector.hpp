#pragma once

#include "engine/coverage/coverage.hpp"
#include "engine/incidents/incident_tracker.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Opens and resolves the `failed` incident, of which a DAG has one however many of its runs fail, and the `flapping`
/// incident, which takes the failures of a DAG that keeps recovering. It also keeps what the DAG's record says about
/// its latest runs. The failure of a called run counts only for the DAG that called it.
class FailureDetector {
 public:
  FailureDetector(Context& context, DagRegistry& dags, ActiveRuns& runs, IncidentTracker& incidents)
      : context_(context), dags_(dags), runs_(runs), incidents_(incidents) {}

  void note_failed_task(TaskKey task);
  /// Reports the runs that are still going although a task has failed. It is called once for each decision, so that
  /// failures in one batch share an alert.
  void report_runs_certain_to_fail();
  void note_ended_run(const StoredRun& run);
  /// A failure is made good once its slot is covered, however that came about.
  void note_coverage(const CoverageChanged& change, const Coverage& coverage);

 private:
  [[nodiscard]] bool is_flapping(const RunRecord& run) const;
  [[nodiscard]] int failures_until_failed(const RunRecord& run, bool flaps) const;
  /// Counts the failure, and returns the kind of incident that it belongs to, if any.
  std::optional<IncidentKind> count_failure(const RunRecord& run);
  void report_success_of_flapping(const RunRecord& run);
  void report_failure(const StoredRun& run);
  void report_success(const StoredRun& run);
  /// Returns whether the incident is open and had such runs.
  bool forget_failed_runs(const IncidentKey& key, const std::function<bool(const FailedRun&)>& is_made_good);
  void resolve(const std::string& dag, std::string summary);
  void point_to_remaining(const IncidentKey& key);

  Context& context_;
  DagRegistry& dags_;
  ActiveRuns& runs_;
  IncidentTracker& incidents_;
  std::set<RunId> to_report_;
};

}  // namespace dagward::engine
