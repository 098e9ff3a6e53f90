#pragma once

#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Runs a task in a container of Docker or Podman, through the engine's command-line client.
const TaskRuntime& container_runtime();

}  // namespace dagward::worker
