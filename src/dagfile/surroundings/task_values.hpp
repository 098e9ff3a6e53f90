#pragma once

#include "dagward/dagfile/value.hpp"
#include "dagward/model/ids.hpp"

namespace dagward::dagfile {

/// Returns the value that gave a key to a task of a valid DAG: the task's own, or else that of `defaults`.
inline Value task_value(const Value& root, TaskIndex task, std::string_view key) {
  const Value tasks = root.value_of(*root.node().find("tasks"));
  const Value own = tasks.value_of(tasks.node().entries[task]);
  const Value map = own.node().find(key) != nullptr ? own : root.value_of(*root.node().find("defaults"));
  return map.value_of(*map.node().find(key));
}

}  // namespace dagward::dagfile
