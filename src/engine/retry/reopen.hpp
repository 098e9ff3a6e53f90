#pragma once

#include "dagward/engine/retry_request.hpp"
#include "engine/retry/chosen_tasks.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// How one run is to be reopened. Nothing is changed until the plans for all linked runs have been accepted.
struct Reopening {
  StoredRun run;  ///< It has taken the present file already.
  DagPtr own;     ///< The definition that the run had.
  TasksToRerun chosen;
  std::vector<TaskIndex> without_files;  ///< The records whose files have been found lost.
  std::vector<std::string> remade;       ///< The tasks that run again only to make such files.
  std::set<TaskIndex> kept_calls;        ///< The `dag` tasks that go on with the children that they have.
};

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
  Answer<> mark_success(StoredRun stored, const std::string& id, const std::string& actor, RunFolder folder,
                        const Relatives& relatives);

 private:
  using Plans = std::deque<Reopening>;

  /// Plans a retry. With `call`, only that task and what is downstream of it run again.
  [[nodiscard]] Answer<Reopening> plan_retry(StoredRun run, const RetryRequest& request,
                                             std::optional<TaskIndex> call = {}) const;
  [[nodiscard]] Answer<> check_not_covered(const StoredRun& run, const TasksToRerun& chosen, std::string_view command,
                                           const std::string& from = {}) const;
  void carry_out(Reopening plan);
  void reopen_tasks(Reopening& plan);
  void sum_up_again(TaskRecord& task);
  void queue_again(StoredRun run);

  // These are in linked_runs.cpp.
  /// Adds a retry of each child that the first plan's calls can go on with, and of their children in turn.
  [[nodiscard]] Answer<> plan_children(Plans& plans, const RetryRequest& request) const;
  /// Adds the run's callers, each to wait for the run below it again.
  [[nodiscard]] Answer<> plan_callers(RunRecord run, Plans& plans, const RetryRequest& request) const;
  [[nodiscard]] Answer<Reopening> plan_caller(const RunRecord& child, const RetryRequest& request) const;
  [[nodiscard]] Answer<> check_is_at_rest(const RunRecord& run) const;

  Context& context_;
  const DagRegistry& dags_;
  ActiveRuns& runs_;
  const CursorStore& cursors_;
  TaskBaselines& baselines_;
  const SinceTracker& since_;
};

}  // namespace dagward::engine
