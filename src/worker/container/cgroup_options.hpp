#pragma once

// The options that tell an engine about a container's cgroup. None replaces an option that the user has given.

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

/// Has the kernel hold the container to this much memory. That stops one which grows faster than the pool can add up
/// all tasks, and it also holds while no daemon runs.
void add_default_memory_limit(ContainerJob& container, Bytes limit);

/// Returns the options that have Podman put the container below `cgroup`, or none if that cannot be done. They work
/// only if Podman makes cgroups itself, and not through systemd.
Arguments options_for_parent_cgroup(const ContainerJob& container, const os::Path& cgroup);

}  // namespace dagward::worker
