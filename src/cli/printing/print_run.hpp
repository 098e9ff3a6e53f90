#pragma once

#include <string>

#include "dagward/model/definition/dag.hpp"
#include "dagward/model/json.hpp"

namespace dagward::cli {

/// `zones` must have the zone of each DAG whose run has a slot.
void print_run(const Json& run, const Variables& zones);
/// Prints what `print_run` does, without the heading. For a run without an `id`, it suggests no commands.
void print_tasks_and_notes(const Json& run);
void print_runs(const Json& runs, const Variables& zones);

/// Returns the line that shows the progress of a run that has not ended.
std::string progress_line(std::int64_t run, const Json& progress, Duration waited);

}  // namespace dagward::cli
