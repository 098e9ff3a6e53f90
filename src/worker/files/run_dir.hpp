#pragma once

// The folder that the tasks of a run share, which they know as `DAGWARD_RUN_DIR`.

#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// Makes the folder if it is missing, unless earlier tasks left files in it. Then it throws, since a task that starts
/// in a new, empty folder would find nothing to do and succeed. If the folder above is missing too, `is_private` says
/// whether it is made so that other accounts cannot pass through it.
void provide_run_dir(const Job& job, bool is_private = false);

/// Lets tasks of several users share the folder. Its parent cannot be listed and its name cannot be guessed, which
/// keeps others out. A file system that an earlier task has mounted there keeps its own mode.
void open_run_dir_to_all_users(const Job& job);

enum class FolderContent : std::uint8_t { Missing, Empty, Something };

/// A folder that cannot be read counts as holding something.
FolderContent folder_content(const std::string& folder);

}  // namespace dagward::worker
