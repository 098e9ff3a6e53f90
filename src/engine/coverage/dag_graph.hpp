#pragma once

#include <set>

#include "engine/catalog/dag_registry.hpp"

namespace dagward::engine {

/// Knows how `after` links the DAGs, and which slots each DAG has. A DAG with `after` and no schedule has the slots of
/// one of its upstreams, if any of them has slots.
class DagGraph {
 public:
  explicit DagGraph(const DagRegistry& dags) : dags_(dags) {}

  /// Notes that the DAG has another definition, or has retired.
  void note_change(const std::string& dag) { changed_.insert(dag); }
  /// Works out the links anew. It returns the DAGs that have changed since the last call, and all downstream of them.
  std::vector<const DagEntry*> index();

  /// Returns the DAG's own schedule, or the one whose dates it is given. It returns null if there is neither.
  [[nodiscard]] const schedule::Schedule* slots_of(const DagEntry& dag) const;
  /// Whether the DAG has no schedule, and runs for the slots of an upstream.
  [[nodiscard]] bool inherits_slots(const DagEntry& dag) const { return !dag.schedule && slots_of(dag) != nullptr; }
  /// Whether the run was asked for by hand for another slot than the one that was the latest then.
  [[nodiscard]] bool repeats_other_slot(const RunRecord& run) const;
  /// Returns the DAGs that have this one in their `after`.
  [[nodiscard]] const std::vector<const DagEntry*>& followers_of(const std::string& dag) const;
  /// Returns these DAGs and all that come after them, each later than its upstreams.
  [[nodiscard]] std::vector<const DagEntry*> with_downstream(const std::set<std::string>& ids) const;
  /// Returns the DAG that an `after` names, or null if there has never been one with this id.
  [[nodiscard]] const DagEntry* find(const std::string& id) const;
  [[nodiscard]] bool is_on_cycle(const DagEntry& dag) const { return cycles_.contains(dag.id()); }
  /// Says why the DAG's `after` can never be met. It gives nothing if it can.
  [[nodiscard]] std::optional<std::string> problem_of(const DagEntry& dag) const;

 private:
  void choose_slots(const DagEntry& dag);

  const DagRegistry& dags_;
  std::set<std::string> changed_;
  std::set<std::string> linked_;  ///< The DAGs that had an `after` at the last `index`.
  std::map<std::string, std::vector<const DagEntry*>> followers_;
  std::map<std::string, std::string> cycles_;
  std::map<std::string, const DagEntry*> slot_owners_;  ///< For each DAG that inherits slots, whose schedule they are.
};

/// Returns the intervals of the upstream's slots that end within `interval`, or else that of the latest before it.
Interval slots_ending_in(const schedule::Schedule& upstream, Interval interval);

/// Returns the stretch of an upstream's time that must be covered before the DAG runs for `interval`. That is
/// `slots_ending_in` if the DAG has a schedule of its own, and otherwise the interval itself.
Interval needed_of_upstream(const DagEntry& dag, const schedule::Schedule& upstream, Interval interval);

/// Returns the stretch with those of the DAG's `slots` that need any of the upstream's slots in `stretch`.
Interval slots_that_need(const DagEntry& dag, const schedule::Schedule& slots, const schedule::Schedule& upstream,
                         Interval stretch);

}  // namespace dagward::engine
