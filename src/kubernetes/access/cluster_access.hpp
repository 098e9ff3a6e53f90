#pragma once

#include "kubernetes/access/access_settings.hpp"

namespace dagward::kubernetes {

/// Where the access is described.
struct AccessSource {
  os::Path kubeconfig;    ///< If it is empty, the daemon is in a pod, and uses that pod's service account.
  std::string context;    ///< If it is empty, the kubeconfig's `current-context` is used.
  Variables environment;  ///< The daemon's own. It names the proxy and a pod's API server, and plugins inherit it.
  os::Path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// Reads the source and the files that it names, and runs no plugin. It blocks.
Result<ClusterAccess> read_access(const AccessSource& source);

}  // namespace dagward::kubernetes
