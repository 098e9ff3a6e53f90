#pragma once

#include "dagward/worker/pod_layout.hpp"

namespace dagward::worker {

/// Is the first process of the container `task`. It takes one job in the life of its pod, and keeps the log and the
/// outcome until it is told to forget them or the pod is deleted. Returns the exit code, which says nothing about the
/// task. Throws `std::system_error`.
int run_pod_worker(const PodLayout& layout);

}  // namespace dagward::worker
