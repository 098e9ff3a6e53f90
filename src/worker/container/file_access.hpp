#pragma once

#include <stop_token>

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// A container may run as any user. This opens what it has left to later tasks and to the clean-up, by running `chmod`
/// in a new container of the same name. The container must be gone.
Result<void> open_files_of_container(ContainerHandle handle, const std::stop_token& stop);

}  // namespace dagward::worker
