#pragma once

#include "dagward/model/views.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Owns the backfills that have not ended. Each is a list of slots, and a slot becomes a run only when there is room.
class BackfillScheduler {
 public:
  using OfDag = std::map<BackfillId, StoredBackfill>;

  BackfillScheduler(Context& context, ActiveRuns& runs, TaskBaselines& baselines, std::vector<StoredBackfill> stored);

  /// Adds a backfill. It is refused if the DAG has too many, or has one with the same params that has yet to finish one
  /// of these slots.
  Answer<BackfillId> add(const BackfillRequest& request, std::vector<Interval> slots);
  /// Gives the backfill's next slot, and counts it as started.
  Interval take_slot(const BackfillRecord& backfill);
  /// Starts no more of the backfill's slots, and cancels its active runs.
  void cancel(const BackfillRecord& backfill);
  /// Gives up the DAG's backfills if its file is gone, or no longer fits their params or options. If the file has only
  /// just gone and may come back, it returns the time at which to check again.
  std::optional<Time> give_up_unfit(const DagEntry& dag);
  /// Ends those of the DAG's backfills that have neither slots nor runs left.
  void end_finished(const std::string& dag);
  /// Takes out the params that the DAG's new definition no longer has and that a backfill had left at their defaults.
  void drop_unused_params(const DagEntry& dag, const Dag& earlier);
  void rename(const DagRenamed& rename);

  [[nodiscard]] const OfDag& of_dag(const std::string& dag) const;
  /// Returns the backfill with this id, or null once it has ended.
  [[nodiscard]] const BackfillRecord* find(BackfillId id) const;

 private:
  [[nodiscard]] std::optional<BackfillId> overlapping(const BackfillRequest& request,
                                                      const std::vector<Interval>& slots) const;

  Context& context_;
  ActiveRuns& runs_;
  TaskBaselines& baselines_;
  std::map<std::string, OfDag> by_dag_;
};

inline bool has_slots_left(const BackfillRecord& backfill) {
  return !backfill.cancelled && backfill.started < backfill.total;
}

}  // namespace dagward::engine
