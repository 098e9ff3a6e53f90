#pragma once

// A DAG's cursors as `dagward cursor` lists and moves them.

#include "engine/cursors/baselines.hpp"
#include "engine/cursors/cursor_store.hpp"

namespace dagward::engine {

/// The cursors of the DAG's tasks, followed by those that are stored but that no task has.
std::vector<CursorView> list_cursors(const CursorStore& cursors, const TaskBaselines& baselines, const DagEntry& dag);

/// Carries out an operator's `change` to a cursor. The name without brackets stands for the cursors of all instances.
Answer<CursorView> move_cursors_by_hand(CursorStore& cursors, const TaskBaselines& baselines, const DagEntry& dag,
                                        CursorChange change);

}  // namespace dagward::engine
