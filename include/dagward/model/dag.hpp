#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/ids.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/units.hpp"

namespace dagward {

/// Environment variables, or a task's outputs.
using Variables = std::map<std::string, std::string>;

/// Linux refuses an argument, or a `NAME=value`, of this many bytes.
inline constexpr std::size_t kArgumentLimit = 128 * kKiB;

struct CursorSpec {
  std::string name;
  std::string initial;
  std::optional<CursorOrder> order;
  std::optional<Duration> changes_within;

  bool operator==(const CursorSpec&) const = default;
};

/// What an output must be for an exit with 0 to count. Bounds are numbers as they were written.
struct Expectation {
  std::string output;
  std::optional<std::string> min;
  std::optional<std::string> max;
  std::optional<std::string> equals;
  std::optional<double> max_drop;  ///< In percent.
  std::optional<Duration> changes_within;

  bool operator==(const Expectation&) const = default;
};

struct Axis {
  std::string name;
  std::vector<std::string> values;  ///< As written, or else
  std::string source;               ///< a reference to a JSON array.

  bool operator==(const Axis&) const = default;
};

struct Param {
  std::string name;
  std::optional<std::string> fallback;  ///< Its `default`. Without one, it is required.
  std::string description;
  std::vector<std::string> choices;
  std::string pattern;

  bool operator==(const Param&) const = default;
};

// Stored definitions leave out what equals the initial values below, so changing one of them needs a migration.
struct Task {
  std::string id;
  std::string script;             ///< `run` as text, or else
  std::vector<std::string> argv;  ///< `run` as a list.
  std::vector<TaskIndex> needs;
  When when = When::Success;
  Duration timeout = 1h;
  Duration kill_grace = 10s;
  int retries = 0;
  Duration retry_delay = 30s;
  Duration max_retry_delay = 1h;
  std::vector<int> fatal_exit_codes;
  std::vector<int> skip_exit_codes;
  bool allow_failure = false;
  bool allow_skip = false;       ///< Its skip is an ordinary branch, and counts as work that is done.
  bool kills_leftovers = false;  ///< What outlives its main process is meant to be killed at once.
  Variables env;
  std::vector<std::string> secrets;
  std::string workdir;
  std::optional<CursorSpec> cursor;
  Bytes memory = 0;  ///< 0 is no limit and no claim.
  std::string user;
  std::vector<Expectation> expect;
  std::vector<std::string> fail_if_log_matches;
  std::optional<Duration> stall_timeout;
  std::optional<Duration> slow_after;
  std::map<std::string, int> pools;  ///< The slots that it claims of each.
  int priority = 0;
  std::vector<Axis> matrix;
  int shards = 0;
  int max_parallel = 0;  ///< 0 is no limit.
  std::optional<Duration> poll;
  std::string approval;
  std::string image;  ///< With one, `workdir` and `user` are the container's.
  std::vector<std::string> volumes;
  std::vector<std::string> container_args;

  [[nodiscard]] bool has_command() const { return !script.empty() || !argv.empty() || !image.empty(); }
  [[nodiscard]] bool fans_out() const { return shards > 0 || !matrix.empty(); }
  bool operator==(const Task&) const = default;
};

/// A checked DAG: its ids are valid, its needs are acyclic, and its schedules can be read.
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
  std::vector<std::string> after;
  int max_active_runs = 1;
  int max_active_tasks = 0;  ///< 0 is no limit.
  Duration timeout = 24h;
  std::optional<Duration> freshness;
  std::optional<std::vector<std::string>> channels;  ///< Without a list, every channel.
  int after_failures = 1;
  std::vector<Param> params;
  Variables env;
  std::vector<std::string> secrets;
  std::vector<Task> tasks;
  std::string folder;  ///< Of its file, with symlinks unresolved, so that it outlives a swapped checkout.
  std::string source;

  bool operator==(const Dag&) const = default;
};

using DagPtr = std::shared_ptr<const Dag>;

/// For each task, the tasks that need it.
using Successors = std::vector<std::vector<TaskIndex>>;
Successors successors_of(const Dag& dag);

/// Every task after its needs. Tasks on or behind a cycle are left out.
std::vector<TaskIndex> needs_first(const Dag& dag, const Successors& successors);

/// Each is a path along `needs` that ends where it began. One is given for each knot of them.
std::vector<std::vector<TaskIndex>> cycles_of(const Dag& dag);

/// For each of these DAGs whose `after` leads back to itself, that path in words.
std::map<std::string, std::string> after_cycles(const std::vector<DagPtr>& dags);

/// The wait after a task's `failures`-th failure, before jitter.
Duration retry_delay_after(const Task& task, int failures);

/// Tells whether the file has changed. It is never 0.
std::int64_t source_checksum(const Dag& dag);

std::string run_timeout_cause(const Dag& dag);

/// One DAG file as it was last read.
struct DagFile {
  std::string path;
  std::string id;  ///< For an invalid file, the best guess.
  DagPtr dag;      ///< Null if the file is invalid.
  std::string error;
};

/// The DAG folder at one moment.
struct Catalog {
  std::string folder;
  std::vector<DagFile> files;
  std::map<std::string, std::string> unreadable;  ///< The error for each folder that could not be listed.
  bool has_parked_files = false;                  ///< A `_name.yaml` shows that an empty folder is meant.
};

}  // namespace dagward
