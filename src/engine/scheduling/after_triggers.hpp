#pragma once

#include "engine/scheduling/upstream_check.hpp"

namespace dagward::engine {

/// Starts the runs of the DAGs that have `after` and no schedule.
///
/// A DAG that inherits slots owes a run to each slot for which an upstream has had a run. Its coverage has such a slot
/// as `Awaited`, or as the gap `Upstream` if that run did not succeed, until all upstreams cover the slot. A DAG whose
/// upstreams have no slots runs whenever each of them has succeeded again.
class AfterTriggers {
 public:
  AfterTriggers(Context& context, DagRegistry& dags, const DagGraph& graph, Coverage& coverage,
                const UpstreamCheck& check, const ActiveRuns& runs, const BackfillScheduler& backfills)
      : context_(context),
        dags_(dags),
        graph_(graph),
        coverage_(coverage),
        check_(check),
        runs_(runs),
        backfills_(backfills) {}

  /// Has every slot that the DAG is owed looked at again. Call it at the start, and when the links have changed.
  void check_all(const DagEntry& dag) { check_from(dag, kAllTime.start); }
  void note_coverage(const CoverageChanged& change);
  void note_ended_run(const RunRecord& run);
  /// Gives the next run that `after` owes the DAG, and counts it as made. Its interval is empty if the DAG has no
  /// slots.
  std::optional<RunRecord> take_due_run(const DagEntry& dag);
  /// Gives up a run whose rows the database has rejected, so that it is not made again.
  void note_rejected_run(const DagEntry& dag, const RunRecord& run);

  /// Returns the oldest slot that the DAG is owed and that is no gap.
  [[nodiscard]] std::optional<Interval> awaited_slot(const DagEntry& dag) const;

 private:
  void check_from(const DagEntry& dag, Time start);
  void note_success_without_slots(const DagEntry& follower, const std::string& upstream);
  void repeat_latest_slot(const DagEntry& follower);
  void owe_run(const DagEntry& follower, Interval slots);
  void note_slot_of_upstream(const DagEntry& follower, const RunRecord& run);
  std::optional<Interval> next_ready_slot(const DagEntry& dag);
  std::optional<Interval> take_ready_slots(const DagEntry& dag);

  Context& context_;
  DagRegistry& dags_;
  const DagGraph& graph_;
  Coverage& coverage_;
  const UpstreamCheck& check_;
  const ActiveRuns& runs_;
  const BackfillScheduler& backfills_;
  std::map<std::string, Time> unchecked_from_;  ///< For each DAG, the time before which no owed slot can be ready.
};

/// Returns the DAGs in `dag`'s `after` that have not succeeded since `after` last started a run of `dag`.
std::vector<std::string> awaited_dags(const DagEntry& dag);

}  // namespace dagward::engine
