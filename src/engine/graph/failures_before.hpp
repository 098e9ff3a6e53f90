#pragma once

#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Returns the tasks and instances upstream of this one that have failed and were not allowed to, up to the first 100.
/// Along `each`, only an instance's own item is upstream of it. All that it waits for must have ended.
std::set<TaskIndex> failures_before(const Run& run, TaskIndex task);

}  // namespace dagward::engine
