#pragma once

#include "engine/cursors/cursor_store.hpp"
#include "engine/incidents/incident_tracker.hpp"
#include "engine/scheduling/backfills.hpp"

namespace dagward::engine {

/// Answers `dagward why`: what a DAG, a run or a task is waiting for, who holds that, and which command helps. It
/// changes nothing.
class Explainer {
 public:
  Explainer(const Context& context, const CursorStore& cursors, const ActiveRuns& runs,
            const BackfillScheduler& backfills, const IncidentTracker& incidents)
      : context_(context), cursors_(cursors), runs_(runs), backfills_(backfills), incidents_(incidents) {}

  [[nodiscard]] std::vector<Explanation> explain_dag(const DagEntry& dag) const;
  void explain_run(const Run& run, std::vector<Explanation>& out) const;

 private:
  [[nodiscard]] std::string running_runs(const DagEntry& dag, bool with_cursors_only) const;
  [[nodiscard]] Explanation explain_queued(const Run& run) const;
  [[nodiscard]] Explanation explain_schedule(const DagEntry& dag) const;

  const Context& context_;
  const CursorStore& cursors_;
  const ActiveRuns& runs_;
  const BackfillScheduler& backfills_;
  const IncidentTracker& incidents_;
};

}  // namespace dagward::engine
