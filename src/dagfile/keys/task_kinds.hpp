#pragma once

// The tasks that run no command of their own: joins, and calls of another DAG. Keys that concern a process do not apply
// to them, so if those come from `defaults`, they are taken as meant for the other tasks.

#include "dagfile/keys/keys.hpp"

namespace dagward::dagfile {

/// Settles a task that has `dag`, and reports the keys that do not go with it. It returns whether the task is a call.
bool settle_call(const Value& map, const std::string& own_dag, TaskDraft& draft);

/// Settles a task that has no command and asks no question. It returns whether the task is a join. Any other such task
/// has probably lost its `run`.
bool settle_join(const Value& map, TaskDraft& draft);

}  // namespace dagward::dagfile
