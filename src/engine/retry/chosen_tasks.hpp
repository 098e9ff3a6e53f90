#pragma once

// Which of a run's tasks an operator's command runs again.

#include "dagward/model/views.hpp"

namespace dagward::engine {

/// For each of a run's records, whether it starts afresh. A task's instances do if it does.
using Chosen = std::vector<bool>;

/// What `dagward retry` runs again. `order` has each task after its needs.
Chosen unfinished_tasks(const StoredRun& run, const std::vector<TaskIndex>& order);

/// The task that `--from` names, or why it would not start.
Answer<Chosen> only_task(const StoredRun& run, const std::string& id);

/// For `dagward mark`: the tasks that never ran for want of `marked`, with all that follows them. It is refused if the
/// task cannot be marked.
Answer<Chosen> kept_from_running(const StoredRun& run, const TaskRecord& marked, const std::vector<TaskIndex>& order);

}  // namespace dagward::engine
