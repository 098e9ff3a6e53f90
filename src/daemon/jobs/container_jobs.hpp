#pragma once

// The container's part of a job, and what `doctor` says of the engine.

#include "dagward/daemon/config.hpp"
#include "dagward/model/views.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::daemon {

/// Gives the job its container and its paths. The error is the attempt's cause.
Result<void> add_container(worker::Job& job, const Launch& launch, const Result<std::vector<std::string>>& volumes,
                           const Config& config, const Home& home);

/// Adds findings only if a task has an `image`. It may block.
void check_containers(const Config& config, const std::vector<DagPtr>& dags, std::vector<Finding>& findings);

}  // namespace dagward::daemon
