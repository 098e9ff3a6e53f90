#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/definition/tree.hpp"
#include "dagward/model/ids.hpp"
#include "dagward/model/shared.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/units.hpp"

namespace dagward {

/// Environment variables, or a task's outputs.
using Variables = std::map<std::string, std::string>;

/// Linux refuses to start a program if one argument, or one `NAME=value`, has this many bytes or more.
inline constexpr std::size_t kArgumentLimit = 128 * kKiB;

struct CursorSpec {
  std::string name;
  std::string initial;
  std::optional<CursorOrder> order;
  std::optional<Duration> changes_within;

  bool operator==(const CursorSpec&) const = default;
};

/// A condition that an output must meet for an exit with 0 to count as a success. The bounds are kept as text, so that
/// no digit of them is rounded away.
struct Expectation {
  std::string output;
  std::optional<std::string> min;
  std::optional<std::string> max;
  std::optional<std::string> equals;
  std::optional<double> max_drop;  ///< How far the output may fall below its usual value, in percent.
  std::optional<Duration> changes_within;

  bool operator==(const Expectation&) const = default;
};

/// One axis of a `matrix`. Its values are either listed in the file, or read from `source` at run time.
struct Axis {
  std::string name;
  std::vector<std::string> values;  ///< The values that the file lists.
  std::string source;               ///< A reference to a JSON array, or empty if the file lists the values.

  bool operator==(const Axis&) const = default;
};

struct Param {
  std::string name;
  std::optional<std::string> fallback;  ///< The param's `default`. A param without one is required.
  std::string description;
  std::vector<std::string> choices;
  std::string pattern;

  bool operator==(const Param&) const = default;
};

/// The `kubernetes` key of a task.
struct PodKeys {
  std::string name_space;  ///< It is empty for the configuration's namespace.
  std::string pod;         ///< What to merge into the pod, as a JSON object, or empty.

  bool operator==(const PodKeys&) const = default;
};

// Stored definitions leave out what equals the initial values in the next two structs, so changing one of those needs a
// migration.

/// The keys of a task that take much room, and that most tasks leave out or have in common.
struct TaskExtras {
  std::vector<int> fatal_exit_codes;
  std::vector<int> skip_exit_codes;
  std::vector<std::string> secrets;  ///< The variables that get a secret.
  Variables secret_names;            ///< For each of those that is not named as its secret is, the secret's name.
  std::string workdir;
  std::optional<CursorSpec> cursor;
  std::string user;
  std::vector<Expectation> expect;
  std::vector<std::string> fail_if_log_matches;
  std::optional<Duration> stall_timeout;
  std::optional<Duration> slow_after;
  std::map<std::string, int> pools;  ///< How many slots the task claims of each pool.
  std::vector<Axis> matrix;
  std::string approval;
  std::string image;  ///< The container image. If there is one, `workdir` and `user` apply inside the container.
  std::vector<std::string> volumes;
  std::vector<std::string> container_args;
  std::string call;  ///< The `dag` key: the id of the DAG that this task runs.
  Variables call_params;
  std::optional<PodKeys> kubernetes;  ///< It is set if the task runs as a pod. It then has an `image` and a `run`.
  std::string last_line;              ///< The output that takes the last line of its log, or empty.

  bool operator==(const TaskExtras&) const = default;
};

struct Task {
  std::string id;
  std::string script;             ///< The `run` key, if it is text.
  std::vector<std::string> argv;  ///< The `run` key, if it is a list.
  std::vector<TaskIndex> needs;
  When when = When::Success;
  Duration timeout = 1h;
  Duration kill_grace = 10s;
  int retries = 0;
  Duration retry_delay = 30s;
  Duration max_retry_delay = 1h;
  bool allow_failure = false;
  bool allow_skip = false;       ///< Whether a skip of this task is an ordinary branch, and counts as work done.
  bool kills_leftovers = false;  ///< Whether processes that outlive the main process are killed at once.
  Variables env;
  Bytes memory = 0;  ///< The memory limit, which is also claimed from the budget. 0 means neither.
  int priority = 0;
  int shards = 0;
  int max_parallel = 0;  ///< 0 is no limit.
  std::optional<Duration> poll;
  bool keep_entrypoint = false;   ///< Whether `argv` replaces only the image's command.
  std::optional<TaskIndex> each;  ///< The task whose instances this one has too. It is among `needs` as well.
  int millicores = 0;             ///< The `cpu` that its pod asks for. 0 asks for none.
  bool has_inputs = false;        ///< Whether it gets the file `DAGWARD_INPUTS`.
  Shared<TaskExtras> extras;

  [[nodiscard]] bool has_command() const { return !script.empty() || !argv.empty() || !extras->image.empty(); }
  [[nodiscard]] bool fans_out() const { return shards > 0 || !extras->matrix.empty() || each; }
  bool operator==(const Task&) const = default;
};

/// Appends the task, which shares its extras with the one before it if they are alike.
void append_task(std::vector<Task>& tasks, Task task);

/// A DAG definition that has passed the checks: its ids are valid, its needs form no cycle, and its schedules parse.
struct Dag {
  std::string id;
  std::string name;
  std::string description;
  std::string owner;
  std::string runbook;
  std::vector<std::string> tags;
  std::string renamed_from;
  bool start_paused = false;
  std::vector<std::string> schedules;
  std::string timezone = "UTC";
  Catchup catchup = Catchup::Latest;
  bool catchup_after_pause = true;
  std::vector<std::string> after;
  std::vector<std::string> holidays;  ///< Dates in the form 2026-01-31, in order, whether listed or read from a file.
  std::string holidays_file;          ///< The absolute path of that file, or empty if the DAG file lists the dates.
  std::optional<bool> cumulative;
  std::optional<Duration> due_after;  ///< The `due` key, if it is a duration.
  std::optional<Duration> due_at;     ///< The `due` key, if it is a time of day: the time since midnight on the clock.
  std::string watch;
  Duration settle = 10s;
  int max_active_runs = 1;
  int max_active_tasks = 0;  ///< 0 is no limit.
  Duration timeout = 24h;
  std::optional<Duration> freshness;
  std::optional<std::vector<std::string>> channels;  ///< The channels that get its alerts. Without a list, all do.
  int after_failures = 1;
  std::vector<Param> params;
  Variables env;
  std::vector<std::string> secrets;  ///< This and the next are as in `Task`.
  Variables secret_names;
  std::vector<Task> tasks;
  /// The folder of the DAG's file. Symlinks stay unresolved, so that a deploy leaves the definition of an unchanged
  /// file unchanged.
  std::string folder;
  std::string source;
  std::string resolved;  ///< The file with all that it `extends` merged in, as YAML. It is empty if it extends nothing.

  bool operator==(const Dag&) const = default;
};

using DagPtr = std::shared_ptr<const Dag>;

bool has_cursors(const Dag& dag);

/// Maps each variable of the task that gets a secret to that secret's name.
Variables secrets_of(const Dag& dag, const Task& task);

/// Whether a success of the DAG also makes good all the time before its interval.
inline bool is_cumulative(const Dag& dag) { return dag.cumulative.value_or(has_cursors(dag)); }

/// Whether the slots that pass while the DAG is paused run once it is resumed.
inline bool runs_slots_of_pause(const Dag& dag) { return dag.catchup == Catchup::All && dag.catchup_after_pause; }

/// Whether the text of the task's command reads the variable.
bool names_variable(const Task& task, std::string_view name);

/// Whether the task's command reads `DAGWARD_SINCE`. Every task gets the variable, so the command's text is all that
/// tells such a task from one that reads only its own interval.
bool reads_since(const Task& task);

/// For each task, the tasks that need it.
using Successors = std::vector<std::vector<TaskIndex>>;
Successors successors_of(const Dag& dag);

/// Returns the tasks in an order that puts each after its needs. Tasks on or downstream of a cycle are left out.
std::vector<TaskIndex> topological_order(const Dag& dag, const Successors& successors);

/// Returns cycles among the tasks, each as a path along `needs` that ends where it began. Where several cycles share
/// tasks, not all of them are returned.
std::vector<std::vector<TaskIndex>> cycles_of(const Dag& dag);

/// Finds the DAGs whose `after` leads back to themselves. The result maps each one's id to its cycle, as `a -> b -> a`.
std::map<std::string, std::string> after_cycles(const std::vector<DagPtr>& dags);

/// Returns the wait before the next attempt of a task that has failed `failures` times, without jitter.
Duration retry_delay_after(const Task& task, int failures);

/// Returns a checksum that shows whether the DAG's file, or one that it extends, has changed. The checksum is never 0.
std::int64_t source_checksum(const Dag& dag);

std::string run_timeout_cause(const Dag& dag);

/// One DAG file as it was last read.
struct DagFile {
  std::string path;
  std::string id;  ///< The DAG's id. For an invalid file, it is the best guess.
  DagPtr dag;      ///< Null if the file is invalid.
  std::string error;
};

/// The DAG folder at one moment.
struct Catalog {
  std::string folder;
  std::vector<DagFile> files;
  std::map<std::string, std::string> unreadable;  ///< The error for each folder that could not be listed.
  /// Whether a file such as `_name.yaml` shows that the folder has no DAGs on purpose.
  bool has_disabled_files = false;
  std::map<std::string, Tree> trees;  ///< For each folder with DAG files, written as in `Dag::folder`, its tree.
  /// If the files come from `git`, their commit and then its first parents, up to a limit.
  std::vector<Commit> history;
};

}  // namespace dagward
