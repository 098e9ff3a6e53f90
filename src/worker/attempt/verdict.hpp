#pragma once

#include "dagward/logscan/patterns.hpp"
#include "dagward/model/attempt.hpp"

namespace dagward::worker {

/// Completes an outcome's cause and excerpt from the end of its log, and puts signals and telling exit codes in words.
void explain(Outcome& outcome, std::string_view log, const std::optional<logscan::Match>& match);

/// For the usual reasons why a command that runs on the machine is not found in a container.
void add_container_hint(Outcome& outcome);

}  // namespace dagward::worker
