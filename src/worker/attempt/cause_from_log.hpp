#pragma once

#include "dagward/logscan/patterns.hpp"
#include "dagward/model/attempt.hpp"

namespace dagward::worker {

/// Completes an outcome's cause and excerpt from the end of its log. It also explains signals, and exit codes
/// such as 127 that shells give a meaning to.
void add_cause_from_log(Outcome& outcome, std::string_view log, const std::optional<logscan::Match>& match);

}  // namespace dagward::worker
