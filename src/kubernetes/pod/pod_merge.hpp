#pragma once

#include <nlohmann/json_fwd.hpp>

namespace dagward::kubernetes {

/// Merges `patch` into `pod`. Maps are merged deeply, and null removes a field. Containers are merged by name. A
/// volume, variable or mount replaces the one of the same name or path. Tolerations and `envFrom` are added. Any other
/// list is replaced.
void merge_pod(nlohmann::json& pod, const nlohmann::json& patch);

}  // namespace dagward::kubernetes
