#pragma once

#include <string>

#include "dagward/model/json.hpp"

namespace dagward::cli {

void print_run(const Json& run);
/// All but the heading. A run without an `id` gets no commands to type.
void print_tasks_and_notes(const Json& run);
void print_runs(const Json& runs);

/// One line for a run that has not ended.
std::string progress_line(std::int64_t run, const Json& progress, Duration waited);

}  // namespace dagward::cli
