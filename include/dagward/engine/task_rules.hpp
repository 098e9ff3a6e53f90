#pragma once

// Whether a task can be marked, or run again, as far as the task and its needs decide that. The commands and the web
// page's buttons both go by these rules, which do not need the whole run in memory.

#include <functional>

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// A plain task or an instance, with what surrounds it.
struct TaskInRun {
  const RunRecord& run;
  const Dag& dag;
  const TaskRecord& task;
  /// Gives the record of a need that the task waits for, which along `each` is the task's own instance. It may give
  /// null for a need that has neither failed, been kept back by a failure, nor been cancelled.
  std::function<const TaskRecord*(TaskIndex need)> find_need;
};

/// Whether the task is running, or has a run to wait for.
bool is_busy(const TaskRecord& task);

bool runs_only_without_failure(const Task& spec);

/// Returns a record that the task needs, and whose end keeps the task from starting, or null.
const TaskRecord* blocker_of(const TaskInRun& subject);

/// Returns why `dagward mark` refuses the task, or nothing if it does not.
std::optional<std::string> why_unmarkable(const TaskInRun& subject);

}  // namespace dagward::engine
