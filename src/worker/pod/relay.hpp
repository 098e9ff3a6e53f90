#pragma once

#include "dagward/worker/pod_layout.hpp"

namespace dagward::worker {

/// Copies standard input to the worker's socket, and the socket to standard output, until either side has closed.
/// `exec` starts it from outside the container, so it does not descend from the worker and is no part of the task.
/// Throws `std::system_error`.
void run_relay(const PodLayout& layout);

}  // namespace dagward::worker
