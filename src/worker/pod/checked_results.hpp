#pragma once

// A task has its worker's account, so whatever a pod sends may be the task's invention. These make it safe to store and
// to show. What a real worker sends passes unchanged.

#include "worker/pod/pod_messages.hpp"

namespace dagward::worker {

/// Whether the report's values could have been outputs.
bool is_valid_report(const Report& report);

/// Returns the status's outcome, with its times on the daemon's clock, which shows `now`.
Outcome checked_outcome(PodStatus status, AttemptKey key, Time now);

}  // namespace dagward::worker
