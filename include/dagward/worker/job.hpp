#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/attempt.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::worker {

/// A container engine's command-line client.
struct ContainerCli {
  std::vector<std::string> command;
  Variables env;                     ///< The variables that tell the client where its engine is.
  std::vector<std::string> options;  ///< Options that every container is created with.

  bool operator==(const ContainerCli&) const = default;
};

/// Identifies a container well enough to clean up after it. It is kept on disk, so it survives a crash of the worker.
struct ContainerHandle {
  ContainerCli client;
  std::string name;
  std::string image;
  std::vector<std::string> folders;  ///< The folders of the home that it may write to. The run's is the last.
  std::string client_folder;         ///< The working directory of the client.

  bool operator==(const ContainerHandle&) const = default;
};

struct ContainerJob {
  ContainerHandle handle;
  std::vector<std::string> volumes;  ///< The volumes, with their paths made absolute.
  std::vector<std::string> options;
  std::string workdir;
  std::string user;
  Variables pull_env;  ///< Further variables for the client when it pulls, such as a proxy.
  bool keeps_entrypoint = false;

  bool operator==(const ContainerJob&) const = default;
};

/// What a worker must know to go on with a task that another worker started before it died.
struct TakeOver {
  SteadyTime started_at;
  std::string runtime_id;
  std::string image_digest;
  std::optional<Report> report;
  std::string container_cgroup;

  bool operator==(const TakeOver&) const = default;
};

/// All that a worker needs to run one attempt. It holds secrets, so it is never written to disk.
struct Job {
  AttemptKey key;
  std::string run_folder;
  std::string script;
  std::vector<std::string> argv;
  Variables env;  ///< The task's variables, except for the paths that the worker adds.
  std::vector<std::string> secrets;
  std::string workdir;
  Tree tree;  ///< The attempt succeeds only if this tree is there from its start to its end.
  std::optional<os::Account> account;
  std::optional<std::uint64_t> open_files;
  Duration timeout{};
  Duration kill_grace{};
  bool kills_leftovers = false;
  std::vector<int> skip_exit_codes;  ///< Like an exit with 0, these codes must not hide work that was cut off.
  std::optional<SteadyTime> run_deadline;
  std::optional<Duration> stall_timeout;
  std::vector<std::string> fail_if_log_matches;
  /// Whether the engine may fail the attempt even after an exit with 0, so that the outcome always needs an excerpt.
  bool has_expectations = false;
  /// Whether the attempt ends with its daemon, because no later daemon would take it over.
  bool ends_with_daemon = false;
  Bytes memory = 0;
  bool has_cursor = false;
  std::optional<CursorOrder> cursor_order;
  std::string cursor;
  std::string log;
  Bytes max_log_size = 0;
  std::string run_dir;  ///< It is empty in a pod that has no volume for it.
  IfNoRunDir if_no_run_dir = IfNoRunDir::Make;
  bool is_cleanup = false;
  /// The attempt's `TMPDIR`. The attempt's other files lie beside it, under this name with a suffix.
  std::string scratch;
  std::optional<ContainerJob> container;
  std::string cgroup;  ///< The folder for the attempt's cgroup, if there can be one. A container may not use it.
  std::optional<TakeOver> take_over;
  std::string inputs;     ///< The text of the file `DAGWARD_INPUTS`. It is empty if the task gets none.
  std::string last_line;  ///< The output that takes the last line of the log, or empty.
  /// Only the worker sets it, for a job that came as `Order::prepare`. It is the socket on which `Order::go` will come.
  std::optional<int> go_socket;

  bool operator==(const Job&) const = default;
};

}  // namespace dagward::worker
