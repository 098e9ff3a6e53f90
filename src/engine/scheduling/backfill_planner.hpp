#pragma once

#include <span>

#include "dagward/engine/earlier_backfill.hpp"
#include "engine/scheduling/backfills.hpp"

namespace dagward::engine {

/// Turns what an operator has asked for into the slots of a backfill, for the DAG and with `downstream` for all that
/// comes after it. No slot is later than the present. It changes nothing.
class BackfillPlanner {
 public:
  BackfillPlanner(const BackfillRequest& request, std::span<const EarlierBackfill> earlier, const Context& context,
                  const DagGraph& graph, const Coverage& coverage, const ActiveRuns& runs,
                  const BackfillScheduler& backfills)
      : request_(request),
        earlier_(earlier),
        now_(context.now.wall),
        follows_schedules_(context.limits.follows_schedules),
        graph_(graph),
        coverage_(coverage),
        runs_(runs),
        backfills_(backfills) {}

  /// The DAG must have a definition. A plan may have no slots.
  [[nodiscard]] Answer<BackfillPlans> plan(const DagEntry& dag) const;

 private:
  /// What the command means for one DAG, in stretches of that DAG's time.
  struct Scope {
    Interval range;                ///< The span that the operator has named, as it applies to this DAG.
    std::vector<Interval> redone;  ///< The slots that get a new run, by this command or by one before it.
  };

  [[nodiscard]] Answer<Interval> range_of(const DagEntry& dag) const;
  [[nodiscard]] Scope scope_after(const DagEntry& dag, const std::map<std::string, Scope>& upstreams) const;
  [[nodiscard]] std::vector<const EarlierBackfill*> resumed_backfills(const DagEntry& dag) const;
  [[nodiscard]] Answer<std::vector<Interval>> wanted_slots(const DagEntry& dag, const Scope& scope) const;
  [[nodiscard]] Answer<PlannedBackfill> plan_one(const DagEntry& dag, Scope& scope) const;
  [[nodiscard]] Answer<> leave_out_under_way(const DagEntry& dag, PlannedBackfill& plan) const;
  [[nodiscard]] bool has_both_ends() const { return !request_.from.empty() && !request_.to.empty(); }

  const BackfillRequest& request_;
  std::span<const EarlierBackfill> earlier_;
  Time now_;
  bool follows_schedules_;
  const DagGraph& graph_;
  const Coverage& coverage_;
  const ActiveRuns& runs_;
  const BackfillScheduler& backfills_;
};

}  // namespace dagward::engine
