#pragma once

#include "dagward/kubernetes/settings.hpp"
#include "kubernetes/access/cluster_access.hpp"

namespace dagward::kubernetes {

struct Access::Details {
  AccessSource source;
  ClusterAccess access;
};

}  // namespace dagward::kubernetes
