#pragma once

#include <string>

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Returns the JSON text that a task with `inputs` reads: its run, and the state and the outputs of each task upstream.
/// It fails if the text would be too large.
Result<std::string> inputs_of(const Run& run, TaskIndex task, bool is_trial);

}  // namespace dagward::engine
