#pragma once

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// Has the engine hold the container to this much memory, unless its options set a limit or the engine may be unable
/// to. An engine keeps containers in cgroups of its own, so the cgroup of all tasks does not hold them.
void add_default_memory_limit(ContainerJob& container, Bytes limit);

}  // namespace dagward::worker
