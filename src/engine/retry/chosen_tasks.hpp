#pragma once

// Which of a run's tasks an operator's command runs again.

#include "dagward/model/answers/views.hpp"

namespace dagward::engine {

/// For each of a run's records, whether it runs again. Choosing a task also chooses its instances.
using TasksToRerun = std::vector<bool>;

/// Chooses the tasks that a plain `dagward retry` runs again. `order` has each task after its needs.
TasksToRerun unfinished_tasks(const StoredRun& run, const std::vector<TaskIndex>& order);

/// Chooses the task that `--from` names. It is refused if that task would not start.
Answer<TasksToRerun> only_task(const StoredRun& run, const std::string& id);

/// Returns the tasks and instances that were judged, or ran, on the result of a chosen one. That includes clean-ups.
/// Along `each`, only an instance's own item is downstream of it.
TasksToRerun downstream_of(const StoredRun& run, const TasksToRerun& chosen);

/// Returns all that runs again with the chosen ones: they, their instances, and what is downstream.
TasksToRerun with_downstream(const StoredRun& run, const TasksToRerun& chosen);

/// Returns a chosen task that is running or has a run to wait for, or null.
const TaskRecord* first_busy(const StoredRun& run, const TasksToRerun& chosen);

/// Returns the id of the first task on the way to this one that `chosen` has, itself or by an instance. That is the
/// task to name after `--from`.
std::string first_chosen_before(const StoredRun& run, const TasksToRerun& chosen, TaskIndex task);

/// Chooses the tasks that `dagward mark` reopens: those that never ran because `marked` did not succeed, and everything
/// downstream of them. It is refused if the task cannot be marked.
Answer<TasksToRerun> kept_from_running(const StoredRun& run, const TaskRecord& marked);

}  // namespace dagward::engine
