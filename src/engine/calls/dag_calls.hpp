#pragma once

#include "engine/catalog/callees.hpp"
#include "engine/scheduling/run_starter.hpp"

namespace dagward::engine {

/// Carries out `dag`: it starts the run that such a task calls, and ends the task as that run ends. The task never ends
/// before its child, so a cancel or a timeout stops the child first.
class DagCalls {
 public:
  DagCalls(Context& context, const DagRegistry& dags, const DagGraph& graph, ActiveRuns& runs,
           const BackfillScheduler& backfills, UpstreamWaits& waits, RunStarter& starter)
      : context_(context),
        dags_(dags),
        graph_(graph),
        runs_(runs),
        backfills_(backfills),
        waits_(waits),
        starter_(starter) {}

  /// Works out who calls whom. It is called at the start, and whenever definitions may have changed.
  void index();
  /// Starts, stops or lets go the task's child, as the task's record asks. It is safe to repeat.
  void note_change(TaskKey key);
  /// Is told of each run that has been removed with its final state.
  void note_ended_run(const StoredRun& run);
  /// Is told of a called run whose rows the database has rejected, and which was therefore never stored. The caller
  /// would only make that run again, so it is abandoned, and returned.
  [[nodiscard]] std::optional<StoredRun> note_rejected_run(const RunRecord& run, const std::string& cause);

  /// Returns why one of the DAG's calls cannot work as it is written.
  [[nodiscard]] std::optional<std::string> problem_of(const DagEntry& dag) const;

 private:
  [[nodiscard]] Result<CalledDag> find_callee(const Run& run, const std::string& name) const;
  [[nodiscard]] bool comes_after(const Dag& definition, const DagEntry& dag) const;
  [[nodiscard]] std::optional<std::string> why_not_callable(const Run& run, const CalledDag& called) const;
  [[nodiscard]] Result<RunId> start_child(const Run& run, TaskIndex task);
  void start_cleanup(const std::string& dag);

  Context& context_;
  const DagRegistry& dags_;
  const DagGraph& graph_;
  ActiveRuns& runs_;
  const BackfillScheduler& backfills_;
  UpstreamWaits& waits_;
  RunStarter& starter_;
  std::map<std::string, std::string> cycles_;
  std::map<std::string, std::string> problems_;
};

}  // namespace dagward::engine
