#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/attempt.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::worker {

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
  std::optional<SteadyTime> run_deadline;
  std::optional<Duration> stall_timeout;
  std::vector<std::string> fail_if_log_matches;
  bool is_judged_later = false;  ///< It may fail though it exits with 0, so its outcome needs an excerpt even then.
  Bytes memory = 0;
  bool has_cursor = false;
  std::optional<CursorOrder> cursor_order;
  std::string cursor;
  std::string log;
  Bytes max_log_size = 0;
  std::string run_dir;
  std::string scratch;  ///< The attempt's `TMPDIR`. Its other files lie beside it, under this name with an ending.

  bool operator==(const Job&) const = default;
};

}  // namespace dagward::worker
