#pragma once

#include <string>
#include <string_view>

#include "dagward/model/pod_handle.hpp"

namespace dagward::kubernetes {

/// Completes the obstacle of an attempt whose pod nothing proves gone. `what` says what is wrong with the pod.
std::string unproved_obstacle(std::string_view what, const PodHandle& pod);

}  // namespace dagward::kubernetes
