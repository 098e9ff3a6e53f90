#pragma once

#include "dagward/model/views.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Owns the backfills that have not ended. Each is a list of slots, and a slot becomes a run only when there is room.
class Backfills {
 public:
  using OfDag = std::map<BackfillId, StoredBackfill>;

  Backfills(Context& context, ActiveRuns& runs, Baselines& baselines, std::vector<StoredBackfill> stored);

  /// It is refused if the DAG has too many backfills, or one that is still at some of these slots.
  Answer<BackfillId> add(const BackfillRequest& request, std::vector<Interval> slots);
  /// Gives the backfill's next slot, and counts it as started.
  Interval take_slot(const BackfillRecord& backfill);
  /// Starts no more of its slots, and cancels the runs that it has.
  void cancel(const BackfillRecord& backfill);
  /// Starts no more slots of the DAG's backfills if its file is gone, or no longer fits what they were asked with. If
  /// it is too early to say, it gives the time at which to look again.
  std::optional<Time> give_up_unfit(const DagEntry& dag);
  /// Ends those of the DAG's backfills that have neither slots nor runs left.
  void end_finished(const std::string& dag);
  /// Takes out the params that the DAG's new definition no longer has and that a backfill had left at their defaults.
  void drop_unused_params(const DagEntry& dag, const Dag& earlier);
  void rename(const DagRenamed& rename);

  [[nodiscard]] const OfDag& of_dag(const std::string& dag) const;
  /// It gives null once the backfill has ended.
  [[nodiscard]] const BackfillRecord* find(BackfillId id) const;

 private:
  [[nodiscard]] std::optional<BackfillId> overlapping(const BackfillRequest& request,
                                                      const std::vector<Interval>& slots) const;

  Context& context_;
  ActiveRuns& runs_;
  Baselines& baselines_;
  std::map<std::string, OfDag> by_dag_;
};

inline bool has_slots_left(const BackfillRecord& backfill) {
  return !backfill.cancelled && backfill.started < backfill.total;
}

}  // namespace dagward::engine
