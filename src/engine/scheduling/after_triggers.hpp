#pragma once

#include "engine/catalog/dag_registry.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Carries out `after`: a DAG that has it follows the successes of the DAGs that it names. Successes that come while
/// the follower cannot start share one run.
class AfterTriggers {
 public:
  AfterTriggers(Context& context, DagRegistry& dags, const ActiveRuns& runs)
      : context_(context), dags_(dags), runs_(runs) {}

  /// Works out who follows whom. It is called whenever definitions may have changed.
  void index();
  void note_success(const std::string& dag);
  /// Tells whether `after` owes the DAG a run. If it does, the successes so far are used up.
  bool take_due_run(const DagEntry& dag);
  void forget_successes(const DagEntry& dag);

  /// Says why the DAG's `after` can never start a run. It gives nothing if it can.
  [[nodiscard]] std::optional<std::string> problem_of(const DagEntry& dag) const;

 private:
  Context& context_;
  DagRegistry& dags_;
  const ActiveRuns& runs_;
  std::map<std::string, std::vector<std::string>> followers_;  ///< For each id, the DAGs that have it in their `after`.
  std::map<std::string, std::string> cycles_;
};

/// Returns the DAGs in `dag`'s `after` that have not succeeded since `after` last started a run of `dag`.
std::vector<std::string> awaited_dags(const DagEntry& dag);

}  // namespace dagward::engine
