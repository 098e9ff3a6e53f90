#pragma once

#include "engine/forecast/resource_use.hpp"
#include "engine/forecast/wait_totals.hpp"
#include "engine/run/active_runs.hpp"

namespace dagward::engine {

/// Records what the played attempts use, and what tasks wait for.
class TaskRecorder {
 public:
  TaskRecorder(const Context& context, const ActiveRuns& runs, Interval span, Duration step, WaitTotals& waits);

  /// `ready_at` is unset for an attempt that began before the forecast.
  void note_start(const Run& run, TaskIndex task, std::optional<SteadyTime> ready_at);
  void note_end(TaskKey task);
  /// Looks at what the engine's latest decision has left waiting.
  void note_decision();

  /// The engine's time must be the forecast's end.
  void report(Forecast& forecast);

 private:
  using Holdings = std::vector<std::pair<ResourceUse*, std::int64_t>>;

  Holdings holdings_of(const Run& run, TaskIndex task);
  void note_wait(const Run& run, TaskIndex task, SteadyTime ready_at, const Holdings& holdings);

  const Context& context_;
  const ActiveRuns& runs_;
  Interval span_;
  WaitTotals& waits_;
  ResourceUse workers_;
  std::map<std::string, ResourceUse> claimed_;      ///< They have the names that the dispatcher has for them.
  std::map<std::string, ResourceUse> task_limits_;  ///< The `max_active_tasks` of each DAG that has one.
  std::set<std::string> contended_;
  std::map<TaskKey, Holdings> running_;
};

}  // namespace dagward::engine
