#pragma once

#include "daemon/config/config_draft.hpp"

namespace dagward::daemon {

void read_kubernetes(const dagfile::Value& value, ConfigDraft& draft);

/// Reads the kubeconfig, or the pod's service account. A failure is kept in the settings, since most commands that
/// read the configuration have no use for the cluster.
void read_cluster_access(kubernetes::Settings& settings);

}  // namespace dagward::daemon
