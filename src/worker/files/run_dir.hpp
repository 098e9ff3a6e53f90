#pragma once

// The folder that the tasks of a run share, which they know as `DAGWARD_RUN_DIR`.

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// Makes the folder if it is missing, unless earlier tasks left files in it. Then it throws, since a task that starts
/// in a new, empty folder would find nothing to do and succeed.
void provide_run_dir(const Job& job);

enum class FolderContent : std::uint8_t { Missing, Empty, Something };

/// A folder that cannot be read counts as holding something.
FolderContent look_into(const std::string& folder);

}  // namespace dagward::worker
