#pragma once

// The keys of a DAG file. Each is read on its own here; what depends on several is checked in dagfile.cpp.

#include <optional>
#include <vector>

#include "dagward/dagfile/value.hpp"
#include "dagward/model/dag.hpp"

namespace dagward::dagfile {

struct TaskDraft {
  Task task;
  bool has_run = false;
  bool has_max_retry_delay = false;
  std::vector<Value> needs;
  std::optional<Value> when;
  std::optional<Value> cursor;
  std::optional<Value> skip_exit_codes;
};

struct DagDraft {
  Dag dag;
  bool has_timeout = false;
  std::vector<Value> schedules;
  std::optional<Value> renamed_from;
  std::optional<Value> defaults;
  std::optional<Value> tasks;
};

void read_dag_keys(const Value& map, DagDraft& draft);
void read_task_keys(const Value& map, TaskDraft& draft);

}  // namespace dagward::dagfile
