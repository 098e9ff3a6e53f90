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
  Variables env;                     ///< What tells it where its engine is.
  std::vector<std::string> options;  ///< For every container.

  bool operator==(const ContainerCli&) const = default;
};

/// Enough to clear up after a container. It is kept on disk.
struct ContainerHandle {
  ContainerCli client;
  std::string name;
  std::string image;
  std::vector<std::string> folders;  ///< Those of the home that it may write to.
  std::string client_folder;         ///< Where its client runs.

  bool operator==(const ContainerHandle&) const = default;
};

struct ContainerJob {
  ContainerHandle handle;
  std::vector<std::string> volumes;  ///< With absolute paths.
  std::vector<std::string> options;
  std::string workdir;
  std::string user;
  Variables pull_env;  ///< More for the client, such as a proxy.

  bool operator==(const ContainerJob&) const = default;
};

/// All that a worker needs to run one attempt. It holds secrets, so it is never written to disk.
struct Job {
  AttemptKey key;
  std::string run_folder;
  std::string script;
  std::vector<std::string> argv;
  Variables env;  ///< But for the paths that the worker makes.
  std::vector<std::string> secrets;
  std::string workdir;
  std::optional<os::Account> account;
  std::optional<std::uint64_t> open_files;
  Duration timeout{};
  Duration kill_grace{};
  bool kills_leftovers = false;
  std::vector<int> skip_exit_codes;  ///< Like 0, these must not hide work that was cut off.
  std::optional<SteadyTime> run_deadline;
  std::optional<Duration> stall_timeout;
  std::vector<std::string> fail_if_log_matches;
  bool is_judged_later = false;   ///< It may fail though it exits with 0, so its outcome needs an excerpt even then.
  bool ends_with_daemon = false;  ///< No other daemon would take it over.
  Bytes memory = 0;
  bool has_cursor = false;
  std::optional<CursorOrder> cursor_order;
  std::string cursor;
  std::string log;
  Bytes max_log_size = 0;
  std::string run_dir;
  bool needs_run_dir = false;  ///< If `run_dir` is gone, the attempt fails to start, and the folder is not made anew.
  std::string scratch;  ///< The attempt's `TMPDIR`. Its other files lie beside it, under this name with an ending.
  std::optional<ContainerJob> container;

  bool operator==(const Job&) const = default;
};

}  // namespace dagward::worker
