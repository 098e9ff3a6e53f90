#pragma once

#include <optional>
#include <string>

#include "dagward/model/dag.hpp"

namespace dagward {

/// The engine's order to run one attempt.
struct Launch {
  AttemptKey key;
  DagPtr dag;
  TaskIndex spec = 0;  ///< Its task in `dag`.
  std::string name;    ///< Of that task, or of the instance.
  std::string run_folder;
  bool needs_run_dir = false;  ///< Earlier tasks left files there, so this one must not start in a new, empty folder.
  std::vector<std::string> argv;  ///< With references filled in,
  std::string image;              ///< as this is.
  Variables variables;            ///< Those that Dagward sets, but for paths, and the `env` values that had references.
  std::string cursor;
  std::optional<SteadyTime> run_deadline;
  std::optional<SteadyTime> poll_deadline;
  std::optional<SteadyTime> ready_at;  ///< Since when it had been waiting only for a worker, a pool or memory.
  std::string refusal;                 ///< If set, the attempt can never start, and this is why.
};

/// An attempt that the database has as running when an engine starts.
struct LiveAttempt {
  Launch launch;
  /// If no worker has a record of it: send it now, rather than count it as lost.
  bool may_send = false;
};

/// The latest words of a running attempt. Each report repeats what still holds, so any may be dropped or replayed.
struct Report {
  AttemptKey key;
  std::optional<std::string> checkpoint;
  std::optional<std::string> progress;
  std::int64_t number = 0;  ///< Rises, so that one from before a power cut cannot undo a later one.

  bool operator==(const Report&) const = default;
};

/// How an attempt ended. Its whole process tree is gone.
struct Outcome {
  AttemptKey key;
  bool stopped = false;          ///< The daemon asked for its end.
  std::optional<Reason> reason;  ///< With neither this nor `stopped`, it succeeded.
  std::string cause;             ///< After a success, the error that it logged, if it may yet fail by `expect`.
  bool said_no_error = false;    ///< The cause is only the last line that it printed.
  std::string excerpt;           ///< The log lines around the cause, or else the last ones.
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::optional<Bytes> peak_memory;
  std::optional<Duration> cpu_time;
  Bytes log_size = 0;
  Variables outputs;
  std::string image_digest;
  bool run_dir_is_empty = false;  ///< The worker saw the run's folder, with nothing in it, when the attempt had ended.

  bool operator==(const Outcome&) const = default;
};

}  // namespace dagward
