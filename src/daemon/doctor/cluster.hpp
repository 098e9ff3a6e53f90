#pragma once

#include "dagward/daemon/config.hpp"
#include "dagward/model/answers/views.hpp"

namespace dagward::daemon {

/// Checks the access to the cluster and the rights in each namespace that tasks use, and starts a pod in each. It
/// blocks. It adds no finding if neither the configuration nor a task has `kubernetes`.
void check_cluster(const Config& config, const std::vector<DagPtr>& dags, std::vector<Finding>& findings);

}  // namespace dagward::daemon
