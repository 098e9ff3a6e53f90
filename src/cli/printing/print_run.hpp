#pragma once

#include <string>

#include "dagward/model/json.hpp"

namespace dagward::cli {

void print_run(const Json& run);
/// Prints what `print_run` does, without the heading. For a run without an `id`, it suggests no commands.
void print_tasks_and_notes(const Json& run);
void print_runs(const Json& runs);

/// Returns the line that shows the progress of a run that has not ended.
std::string progress_line(std::int64_t run, const Json& progress, Duration waited);

}  // namespace dagward::cli
