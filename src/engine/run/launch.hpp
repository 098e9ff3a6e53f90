#pragma once

#include "dagward/model/attempt.hpp"
#include "engine/core/context.hpp"
#include "engine/run/task_cursors.hpp"

namespace dagward::engine {

/// Builds the order to run the task's live attempt. The order is the same each time, so it can be sent again after a
/// crash.
Launch launch_of(const Run& run, TaskIndex task, const Context& context, const TaskCursors& cursors);

}  // namespace dagward::engine
