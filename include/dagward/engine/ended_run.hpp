#pragma once

#include "dagward/model/answers/views.hpp"

namespace dagward::engine {

/// The answer to `dagward why RUN` for a run that has ended. The run must come with its definition.
std::vector<Explanation> explain_ended_run(const StoredRun& run, Time now);

Explanation explain_incident(const Incident& incident);

}  // namespace dagward::engine
