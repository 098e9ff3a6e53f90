#pragma once

#include "engine/retry/reopen.hpp"
#include "engine/scheduling/run_starter.hpp"

namespace dagward::engine {

/// Carries out `dag`: it starts the run that such a task calls, and ends the task as that run ends.
class DagCalls {
 public:
  DagCalls(Context& context, const DagRegistry& dags, ActiveRuns& runs, RunReopener& reopener, RunStarter& starter);

  /// Works out who calls whom. It is called at the start, and whenever definitions may have changed.
  void index();
  void note_change(TaskKey task);
  /// Is told of each run that has been removed with its final state.
  void note_ended_run(const StoredRun& run);
  /// Is told of a called run whose rows the database has rejected, and which was therefore never stored.
  void note_rejected_run(const RunRecord& run, const std::string& cause);
};

}  // namespace dagward::engine
