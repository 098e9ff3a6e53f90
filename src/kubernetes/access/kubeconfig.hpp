#pragma once

#include "kubernetes/access/access_settings.hpp"

namespace dagward::kubernetes {

/// Reads one context of a kubeconfig, or the current one if `context` is empty. Nothing in the other contexts, clusters
/// and users is checked. Throws `std::runtime_error`.
ClusterAccess read_kubeconfig(const os::Path& path, const std::string& context, const Variables& environment);

}  // namespace dagward::kubernetes
