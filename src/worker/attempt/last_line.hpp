#pragma once

#include "dagward/worker/outputs.hpp"
#include "worker/attempt/attempt_log.hpp"
#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Reports the last line that the task has printed as the output that `Job::last_line` names. If the log does not have
/// that line as it was printed, the outputs get a problem instead.
void report_last_line(const Job& job, const AttemptLog& log, const TaskEnd& end, OutputLines& outputs);

}  // namespace dagward::worker
