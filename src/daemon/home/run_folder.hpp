#pragma once

#include "dagward/engine/retry_request.hpp"
#include "dagward/model/records.hpp"
#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// Tells whether the files that the run's tasks left in its folder are still there. It blocks. The run must come with
/// its definition and its attempts.
engine::RunFolder look_at_run_folder(const os::Path& folder, const StoredRun& run);

}  // namespace dagward::daemon
