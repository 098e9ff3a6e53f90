#pragma once

// Podman keeps a container's variables in its database, where they stay readable after the container is removed. So
// secrets go through its store of secrets, which does forget them. A note in the client's folder tells another worker
// what was stored.

#include "dagward/worker/container_cli.hpp"

namespace dagward::worker {

/// If the job's engine is Podman, stores the job's secrets there, and changes the job to refer to them.
Result<void> move_secrets_to_podman(Job& job, const std::stop_token& stop);

/// Whether the stored secrets are those that the job has now. It returns nothing if none were stored.
std::optional<bool> has_same_podman_secrets(const Job& job);

/// Removes whatever has been stored for the container. It returns false if the engine has kept some.
bool remove_podman_secrets(const ContainerHandle& handle, const std::stop_token& stop);

}  // namespace dagward::worker
