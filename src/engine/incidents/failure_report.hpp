#pragma once

// The words for a failed run, as its alert and `dagward why` have them. src/alert lays them out for each channel.

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// The run's tasks and instances that have failed and were not allowed to.
std::vector<const TaskRecord*> failed_tasks(const StoredRun& run);

/// What went wrong in a run that has failed or is certain to. The first of the `failed` tasks leads the report.
IncidentDetails describe_failure(const StoredRun& run, const std::vector<const TaskRecord*>& failed);

}  // namespace dagward::engine
