#pragma once

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// A container may run as any user. This opens the run's folder and the scratch files to every user, and writes the
/// script. Other accounts of the machine still cannot reach them, because the folders above are private. Throws
/// `std::system_error`.
void open_files_to_container(const Job& job);

}  // namespace dagward::worker
