#pragma once

#include <optional>
#include <string>

#include "dagward/model/definition/dag.hpp"
#include "dagward/model/logged_error.hpp"
#include "dagward/model/pod_handle.hpp"

namespace dagward {

/// The engine's order to run one attempt.
struct Launch {
  AttemptKey key;
  DagPtr dag;
  TaskIndex spec = 0;  ///< The position of the attempt's task in `dag`.
  std::string name;    ///< The id of the task, or of the instance if the task fans out.
  Tree tree;
  std::string run_folder;
  IfNoRunDir if_no_run_dir = IfNoRunDir::Make;
  /// Whether the task runs in spite of a failure upstream, and so may remove files that a retry would need.
  bool is_cleanup = false;
  std::vector<std::string> argv;  ///< The task's `run` list, with its references filled in.
  std::string image;              ///< The task's container image, with its references filled in.
  /// The variables that Dagward sets, except for paths, and the `env` values that had references, now filled in.
  Variables variables;
  std::string inputs;  ///< The text of the file `DAGWARD_INPUTS`. It is empty if the task gets none.
  std::string cursor;
  std::optional<SteadyTime> run_deadline;
  std::optional<SteadyTime> poll_deadline;
  std::optional<SteadyTime> ready_at;  ///< The time from which the task waited only for a worker, a pool or memory.
  std::string refusal;                 ///< Why the attempt can never start. It is empty if the attempt can.
};

/// An attempt that the database has as running when an engine starts.
struct LiveAttempt {
  Launch launch;
  /// Whether to send the attempt now if no worker has a record of it. Otherwise such an attempt counts as lost.
  bool may_send = false;
  Time started_at;
  std::optional<PodHandle> pod;
};

/// Where an attempt that runs as a pod stands. Each one replaces the attempt's earlier ones.
struct Placement {
  AttemptKey key;
  std::optional<PodHandle> pod;  ///< Once it is set, it stays the same.
  std::string obstacle;          ///< What keeps the attempt from beginning or from ending, in words for `dagward why`.
  /// Whether the obstacle is that nothing proves the pod gone, as when its node is silent. That opens an incident.
  bool is_unproved = false;

  bool operator==(const Placement&) const = default;
};

/// The latest checkpoint and progress of a running attempt. Each report repeats every value that still holds, so any
/// report may be dropped or delivered twice.
struct Report {
  AttemptKey key;
  std::optional<std::string> checkpoint;
  std::optional<std::string> progress;
  /// Rises with each report, so that an old report found after a power cut cannot undo a later one.
  std::int64_t number = 0;

  bool operator==(const Report&) const = default;
};

/// How an attempt ended. A worker sends an outcome only once the attempt's whole process tree is gone.
struct Outcome {
  AttemptKey key;
  bool stopped = false;  ///< Whether the attempt ended because the daemon asked for that.
  /// Why the attempt failed. An attempt that has no reason and was not `stopped` has succeeded.
  std::optional<Reason> reason;
  /// The failure in words. After a success, it is any error that the task logged, in case `expect` fails the attempt.
  std::string cause;
  /// Whether no line of the log read like an error, so that `cause` is only the last line.
  bool cause_is_last_line = false;
  std::string excerpt;  ///< The log lines around the cause, or else the last lines of the log.
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::optional<Bytes> peak_memory;
  std::optional<Duration> cpu_time;
  Bytes log_size = 0;
  Variables outputs;
  std::string image_digest;
  bool run_dir_is_empty = false;    ///< Whether the worker found the run's folder empty after the attempt.
  bool removed_files = false;       ///< Whether a clean-up has removed any file that it found in the run's folder.
  std::vector<LoggedError> errors;  ///< After a success, each kind of error that the task has logged.
  /// Whether `errors` is of the whole log. It is not if some output was lost, or if the worker is of an earlier build.
  bool has_all_errors = false;

  bool operator==(const Outcome&) const = default;
};

}  // namespace dagward
