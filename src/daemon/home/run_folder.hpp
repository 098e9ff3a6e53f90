#pragma once

#include "dagward/engine/retry_request.hpp"
#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// Tells whether a run's folder still has files in it. It blocks.
engine::RunFolder look_at_run_folder(const os::Path& folder);

}  // namespace dagward::daemon
