#pragma once

#include <span>

#include "engine/catalog/dag_registry.hpp"

namespace dagward::engine {

/// Whether `holds` is true of one of these tasks, or of a task in a DAG that they call, however deep.
bool any_task_or_callee(std::span<const Task> tasks, const DagRegistry& dags, bool (*holds)(const Task&));

}  // namespace dagward::engine
