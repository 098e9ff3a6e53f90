#pragma once

// The container's part of a job, and what `doctor` says of the engine.

#include "dagward/daemon/config.hpp"
#include "dagward/model/answers/views.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::daemon {

Result<worker::ContainerHandle> container_handle(const Launch& launch, const std::string& scratch, const Config& config,
                                                 const Home& home);

/// Gives the job its container. The error is the attempt's cause.
Result<void> add_container(worker::Job& job, const Launch& launch, const Result<std::vector<std::string>>& volumes,
                           const Config& config, const Home& home);

/// Adds findings only if a task has an `image`. It then starts a container, and so blocks.
void check_containers(const Home& home, const Config& config, const std::vector<DagPtr>& dags,
                      worker::TaskAccount& tasks, std::vector<Finding>& findings);

}  // namespace dagward::daemon
