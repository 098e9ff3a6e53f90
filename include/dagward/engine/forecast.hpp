#pragma once

#include "dagward/engine/forecast_inputs.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::engine {

/// Starts an engine of its own from the inputs, and has each attempt succeed after its task's usual duration. It
/// refuses a span that is too long, or that has too much work in it.
Answer<Forecast> forecast(ForecastInputs inputs, const ForecastOptions& options);

}  // namespace dagward::engine
