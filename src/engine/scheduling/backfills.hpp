#pragma once

#include "dagward/model/answers/views.hpp"
#include "engine/coverage/coverage.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Owns the backfills that have not ended. Each is a list of slots, and a slot becomes a run only when there is room.
class BackfillScheduler {
 public:
  using OfDag = std::map<BackfillId, StoredBackfill>;

  /// A backfill is `Covering` unless it overrides a param, and so is every backfill of a chain.
  enum class Which : std::uint8_t { Covering, OfChains };

  BackfillScheduler(Context& context, Coverage& coverage, ActiveRuns& runs, TaskBaselines& baselines,
                    std::vector<StoredBackfill> stored);

  /// Refuses a plan if its DAG has too many backfills, or has one with the same params that has yet to finish one of
  /// its slots.
  [[nodiscard]] Answer<> check(const PlannedBackfill& plan) const;
  /// Starts the plans of one command, which have passed `check`. Each that has any slots gets its id.
  void add(BackfillPlans& plans, bool is_chain);
  /// Gives the backfill's next slot, and counts it as started. In a chain, the slot is no longer covered from then on,
  /// so that nothing downstream builds on it unless its new run succeeds.
  Interval take_slot(const DagEntry& dag, const BackfillRecord& backfill);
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
  /// Returns the backfill with this id, and the others of the chain that it began, unless they have ended.
  [[nodiscard]] std::vector<const BackfillRecord*> with_its_chain(BackfillId id) const;
  /// Returns the part of the stretch from the first to the last slot in it that a backfill has yet to start.
  [[nodiscard]] std::optional<Interval> to_come(const DagEntry& dag, Interval stretch, Which which) const;
  /// Returns the slots in the stretch that covering backfills have yet to start. Neighbouring slots come as one.
  [[nodiscard]] std::vector<Interval> stretches_to_come(const DagEntry& dag, Interval stretch) const;

 private:
  [[nodiscard]] std::optional<BackfillId> overlapping(const PlannedBackfill& plan) const;
  void drop_slots_to_come(StoredBackfill& backfill);

  Context& context_;
  Coverage& coverage_;
  ActiveRuns& runs_;
  TaskBaselines& baselines_;
  std::map<std::string, OfDag> by_dag_;
};

/// Refuses a backfill because another with the same params has yet to finish some of its slots.
std::unexpected<Refusal> refuse_overlap(BackfillId other);

inline bool has_slots_left(const BackfillRecord& backfill) {
  return !backfill.cancelled && backfill.started < backfill.total;
}

}  // namespace dagward::engine
