#pragma once

#include "dagward/engine/forecast_inputs.hpp"

namespace dagward::engine {

/// A played task reports no output. This replaces each definition in the inputs with one that needs none, and that is
/// scheduled just as the original is. A matrix that would be made from outputs gets the instances of the last run.
void make_playable(ForecastInputs& inputs);

/// Whether `make_playable` has chosen the task's instances.
bool has_assumed_matrix(const Task& task);

}  // namespace dagward::engine
