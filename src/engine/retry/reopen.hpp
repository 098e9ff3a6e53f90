#pragma once

#include "dagward/engine/retry_request.hpp"
#include "engine/retry/chosen_tasks.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Carries out the two commands that run part of a run again: `dagward retry` and `dagward mark`. The retries that a
/// task's `retries` key allows are decided in run/attempt_tracker.cpp.
class RunReopener {
 public:
  RunReopener(Context& context, const DagRegistry& dags, ActiveRuns& runs, const CursorStore& cursors,
              TaskBaselines& baselines, const SinceTracker& since)
      : context_(context), dags_(dags), runs_(runs), cursors_(cursors), baselines_(baselines), since_(since) {}

  /// Queues an ended run again, for what did not succeed, or for one task and all downstream of it. It gives the tasks
  /// that run again only because the run's folder has lost their files.
  Answer<std::vector<std::string>> retry(StoredRun run, const RetryRequest& request);

  /// Marks as a success a task that failed, was cancelled or waits for a retry, and reopens the tasks that it had kept
  /// from running. `stored` is used only if the run is not active.
  Answer<> mark_success(StoredRun stored, const std::string& id, RunFolder folder);

 private:
  [[nodiscard]] Answer<> check_not_covered(const StoredRun& run, const TasksToRerun& chosen, std::string_view command,
                                           const std::string& from = {}) const;
  void reopen_tasks(StoredRun& run, const std::vector<TaskIndex>& order, TasksToRerun afresh);
  void sum_up_again(TaskRecord& task);
  void queue_again(StoredRun run);

  Context& context_;
  const DagRegistry& dags_;
  ActiveRuns& runs_;
  const CursorStore& cursors_;
  TaskBaselines& baselines_;
  const SinceTracker& since_;
};

}  // namespace dagward::engine
