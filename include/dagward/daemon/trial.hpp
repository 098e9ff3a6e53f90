#pragma once

// `dagward try`: one run on the daemon's own engine and workers, in a home that is gone afterwards.

#include <functional>

#include "dagward/daemon/config.hpp"
#include "dagward/model/records.hpp"

namespace dagward::daemon {

struct TrialRequest {
  std::optional<std::string> task;
  Variables params;
  Variables outputs;  ///< Of the tasks that `task` leaves out, by `TASK.NAME`.
  std::optional<std::string> cursor;
};

struct Trial {
  DagPtr dag;
  Variables params;
  std::string slot;  ///< This field and the next are as in `TriggerRequest`.
  std::optional<std::string> file;
  Tree tree;
};

/// Cuts the DAG down to what was asked for.
Result<Trial> prepare_trial(Dag dag, const TrialRequest& request);

struct TrialListener {
  std::function<void(const std::string& task, std::string_view bytes)> printed;
  std::function<void(std::string_view text)> said;
};

/// Returns the run once it has ended. Answers to `approval` are read from standard input. A signal cancels the run,
/// and a second one its `when: always` tasks too. It fails if the slot or the file does not suit the DAG.
Result<StoredRun> run_trial(const Trial& trial, Config config, const TrialListener& listener);

}  // namespace dagward::daemon
