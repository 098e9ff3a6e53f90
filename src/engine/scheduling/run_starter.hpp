#pragma once

#include "engine/scheduling/after_triggers.hpp"
#include "engine/scheduling/backfills.hpp"
#include "engine/scheduling/slots.hpp"
#include "engine/scheduling/upstream_waits.hpp"

namespace dagward::engine {

/// Makes every run, whatever triggers it, and starts it when its DAG's limits allow. It looks only at the DAGs that it
/// has been told may have room, and at those whose next slot has come.
class RunStarter {
 public:
  RunStarter(Context& context, DagRegistry& dags, const CursorStore& cursors, SinceTracker& since,
             const DagGraph& graph, ActiveRuns& runs, SlotScheduler& slots, BackfillScheduler& backfills,
             const UpstreamCheck& upstreams, UpstreamWaits& waits, AfterTriggers& followers)
      : context_(context),
        dags_(dags),
        cursors_(cursors),
        since_(since),
        graph_(graph),
        runs_(runs),
        slots_(slots),
        backfills_(backfills),
        upstreams_(upstreams),
        waits_(waits),
        followers_(followers) {}

  /// Queues a run of the DAG's present definition. The caller has filled in the fields that depend on the trigger.
  RunId queue_run(const DagEntry& dag, RunRecord record);
  /// Queues a run that has its DAG, definition, tree and callees already.
  RunId queue_run(StoredRun run);
  /// Returns the fields of the trigger for a run that is wanted now, and that no slot has caused.
  [[nodiscard]] RunRecord run_for_now(const DagEntry& dag, Trigger trigger) const;
  Answer<RunId> queue_manual_run(const DagEntry& dag, const TriggerRequest& request);

  void mark_for_check(const std::string& dag) { to_check_.insert(dag); }
  void mark_all_for_check();
  /// Takes one DAG that needs a look, starts the runs that it has room for, and returns it. It returns null if none is
  /// left.
  const DagEntry* start_runs_of_next_dag();
  [[nodiscard]] std::optional<Time> next_due() const { return wakeups_.next(); }

  [[nodiscard]] const std::set<std::string>& slot_went_last() const { return slot_went_last_; }
  void set_slot_went_last(std::set<std::string> dags) { slot_went_last_ = std::move(dags); }

 private:
  [[nodiscard]] Answer<RunRecord> run_for_typed_slot(const DagEntry& dag, const std::string& text) const;
  [[nodiscard]] std::string coming_for_slot(const DagEntry& dag, Interval slot) const;
  void queue_due_slot(const DagEntry& dag);
  [[nodiscard]] bool may_take_slot(const DagEntry& dag, const StoredBackfill& backfill) const;
  bool start_queued_runs(const DagEntry& dag);
  bool start_backfill_runs(const DagEntry& dag);
  [[nodiscard]] bool has_room(const DagEntry& dag) const;
  [[nodiscard]] bool has_room(const DagEntry& dag, const BackfillRecord& backfill) const;

  Context& context_;
  DagRegistry& dags_;
  const CursorStore& cursors_;
  SinceTracker& since_;
  const DagGraph& graph_;
  ActiveRuns& runs_;
  SlotScheduler& slots_;
  BackfillScheduler& backfills_;
  const UpstreamCheck& upstreams_;
  UpstreamWaits& waits_;
  AfterTriggers& followers_;
  std::set<std::string> to_check_;
  std::set<std::string> slot_went_last_;  ///< The DAGs whose most recently started run was for a slot.
  DueTimes<Time, std::string> wakeups_;
};

}  // namespace dagward::engine
