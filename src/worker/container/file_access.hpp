#pragma once

// A container may run as any user. These functions let that user write to the attempt's files, and let the tasks'
// account use and remove those files afterwards.

#include <stop_token>

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// Opens the run's folder and the scratch files to every user, and writes the script. Other accounts of the machine
/// still cannot reach them, because the folders above are private. Throws `std::system_error`.
void open_files_to_container(const Job& job);

/// Opens what a container has left as another user to later tasks and to the clean-up, by running `chmod` in a new
/// container of the same name. The container must be gone.
Result<void> open_files_of_container(ContainerHandle handle, const std::stop_token& stop);

}  // namespace dagward::worker
