#pragma once

// Finding the processes of an attempt whose worker has died.

#include <vector>

#include "dagward/os/process.hpp"
#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// Marks the worker, and so every process that it starts from now on, as belonging to this job.
void mark_worker(pid_t worker, const Job& job);

/// Returns the processes of the attempt that are still alive.
std::vector<os::Process> find_survivors(const Status& status);

/// Kills the attempt's living processes, and returns whether there were any. It removes their cgroup once it is empty.
bool kill_survivors(const Status& status);

}  // namespace dagward::worker
