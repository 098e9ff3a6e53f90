#pragma once

#include "dagfile/keys/keys.hpp"

namespace dagward::dagfile {

/// Fills `draft.dag.tasks` from `tasks` and `defaults`, and checks how the tasks fit together.
void read_tasks(const Value& tasks, DagDraft& draft);

/// The longest that a chain of the DAG's tasks may take, with every retry and every wave of `max_parallel`.
Duration longest_path(const Dag& dag);

}  // namespace dagward::dagfile
