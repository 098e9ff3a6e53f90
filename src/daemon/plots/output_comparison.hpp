#pragma once

#include "dagward/model/answers/plots.hpp"

namespace dagward::daemon {

/// The end of a task in one run, as far as one of its outputs is concerned.
struct OutputEvent {
  PlotPoint* point = nullptr;
  Time at;
  const MarkedTask* mark = nullptr;  ///< It is null unless an operator has marked the task.
};

/// Gives each point the median that was usual when its task ended, and its drop from that. It goes through the events
/// in the order in which the engine met them. `expected` is null for an output with no `expect`, and `kept` has the
/// values that the engine holds now, if it holds any. It returns how many of the latest successes had the same value.
std::int64_t compare_outputs(std::vector<OutputEvent> events, const Expectation* expected,
                             const std::optional<std::vector<double>>& kept);

}  // namespace dagward::daemon
