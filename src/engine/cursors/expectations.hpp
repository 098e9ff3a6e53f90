#pragma once

#include <optional>
#include <string>

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// Says why the outputs of an attempt that exited with 0 do not meet its task's `expect`. It gives nothing if they do.
/// `baseline` has the task's earlier outputs, and is null if it has none.
std::optional<std::string> unmet_expectation(const Task& spec, const Variables& outputs, const Baseline* baseline);

}  // namespace dagward::engine
