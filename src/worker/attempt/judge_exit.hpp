#pragma once

#include "dagward/worker/outputs.hpp"
#include "worker/files/run_dir.hpp"
#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

struct Judgement {
  std::optional<Reason> reason;  ///< There is none after a success.
  std::string cause;             ///< It is empty where the log will supply the cause.
};

/// Decides whether a task that Dagward did not stop has succeeded. `outputs` must have been read to its end.
///
/// Whatever would have stopped the task, had it lived a moment longer, counts before its exit code does. So the result
/// does not depend on when the worker happened to look.
Judgement judge_exit(const Job& job, const TaskEnd& end, OutputFile& outputs, const std::optional<RunDir>& run_dir,
                     bool has_log_match);

}  // namespace dagward::worker
