#pragma once

// The keys of a DAG file. Each key is read on its own through a table, from which the JSON Schema is made too. Rules
// that involve several keys are checked in checker.cpp, tasks.cpp, references.cpp and run_checks.cpp.

#include <optional>
#include <vector>

#include "dagward/dagfile/value.hpp"
#include "dagward/model/definition/dag.hpp"

namespace dagward::dagfile {

inline constexpr int kMostAtOnce = 1'000'000;

enum class Leftovers : std::uint8_t { Wait, Kill };
constexpr auto names_of(Leftovers) { return names("wait", "kill"); }

/// A task while it is being read, with the YAML values at which later checks report their mistakes.
struct TaskDraft {
  Task task;
  bool has_run = false;
  bool has_timeout = false;
  bool has_max_retry_delay = false;
  std::vector<Value> needs;
  std::optional<Value> when;
  std::optional<Value> cursor;
  std::optional<Value> skip_exit_codes;
  std::optional<Value> fan_out;  ///< The value of `matrix` or `shards`.
  std::optional<Value> workdir;
  std::optional<Value> each;
  std::optional<Value> kubernetes;
  std::optional<Value> call;  ///< The value of `dag`.
};

/// A DAG while it is being read, with the YAML values that are read or checked once all its keys are known.
struct DagDraft {
  Dag dag;
  bool has_timeout = false;
  bool has_timezone = false;
  std::vector<Value> schedules;
  std::vector<Value> after;
  std::vector<Value> required_params;
  std::vector<Value> param_defaults;
  std::optional<Value> renamed_from;
  std::optional<Value> env;
  std::optional<Value> defaults;
  std::optional<Value> tasks;
};

std::span<const Key<DagDraft>> dag_keys();
std::span<const Key<Dag>> alert_keys();
std::span<const Key<Param>> param_keys();
std::span<const Key<TaskDraft>> task_keys();
std::span<const Key<CursorSpec>> cursor_keys();
std::span<const Key<Expectation>> expectation_keys();
std::span<const Key<PodKeys>> pod_keys();

void read_dag_keys(const Value& map, DagDraft& draft);
void read_task_keys(const Value& map, TaskDraft& draft);

/// Drops the container keys that `defaults` meant for other tasks, and reports those that do not go together. Call it
/// once all of the task's keys have been read.
void check_container_keys(const Value& map, TaskDraft& draft);

/// Does the same for the keys of pods. Call it after `check_container_keys`.
void check_pod_keys(const Value& map, TaskDraft& draft);
/// Reports a pod and a task on the machine that both use `DAGWARD_RUN_DIR`, since they would not see each other's
/// files.
void check_run_folder_users(const Value& tasks, const Dag& dag);

// Readers that the tables share.
void read_env(const Value& map, Variables& env);
void read_secrets(const Value& value, std::vector<std::string>& variables, Variables& secret_names);
void read_params(const Value& map, DagDraft& draft);
void read_image(const Value& value, TaskDraft& draft);
void read_volumes(const Value& list, TaskDraft& draft);
void read_kubernetes(const Value& value, TaskDraft& draft);
void read_cpu(const Value& value, TaskDraft& draft);
void refuse_reference(const Value& value);
/// Reads text that may hold references. `used` is how many other bytes count against the kernel's limit on its size.
bool read_template(const Value& value, std::string& out, std::size_t used = 0);
/// Checks the keys of a map whose entries become variables, each named `prefix` and the key in upper case. It reports a
/// key that is no variable name, and two keys that would give the same variable.
void read_variable_names(const Value& map, std::span<const Entry> entries, std::string_view prefix);

}  // namespace dagward::dagfile
