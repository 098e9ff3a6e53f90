#pragma once

#include "engine/cursors/cursor_store.hpp"
#include "engine/explain/slot_explainer.hpp"
#include "engine/incidents/incident_tracker.hpp"
#include "engine/scheduling/file_triggers.hpp"

namespace dagward::engine {

/// Answers `dagward why`: what a DAG, a run or a task is waiting for, who holds that, and which command helps. It
/// changes nothing.
class Explainer {
 public:
  Explainer(const Context& context, const DagRegistry& dags, const CursorStore& cursors, const ActiveRuns& runs,
            const BackfillScheduler& backfills, const FileTriggers& files, const IncidentTracker& incidents,
            const SlotExplainer& slots)
      : context_(context),
        dags_(dags),
        cursors_(cursors),
        runs_(runs),
        backfills_(backfills),
        files_(files),
        incidents_(incidents),
        slots_(slots) {}

  [[nodiscard]] std::vector<Explanation> explain_dag(const DagEntry& dag) const;
  void explain_run(const Run& run, std::vector<Explanation>& out) const;
  /// Lists the commits between the DAG's last success and a run that has failed since.
  [[nodiscard]] std::optional<Explanation> explain_commits(const RunRecord& run) const;

 private:
  [[nodiscard]] std::string running_runs(const DagEntry& dag, bool with_cursors_only) const;
  [[nodiscard]] Explanation explain_queued(const Run& run) const;
  [[nodiscard]] Explanation explain_watch(const DagEntry& dag) const;
  [[nodiscard]] Explanation explain_schedule(const DagEntry& dag) const;

  const Context& context_;
  const DagRegistry& dags_;
  const CursorStore& cursors_;
  const ActiveRuns& runs_;
  const BackfillScheduler& backfills_;
  const FileTriggers& files_;
  const IncidentTracker& incidents_;
  SlotExplainer slots_;
};

}  // namespace dagward::engine
