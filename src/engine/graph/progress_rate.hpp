#pragma once

// How fast an attempt's numeric `progress` is rising, compared with its best.

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// Takes in an attempt's latest `progress`. A value that is not a number ends the measurement of the rate.
void note_progress(Instant now, AttemptRecord& attempt, std::string_view progress);

/// Returns when the task counts as slow unless `progress` rises again. That allows for the size of its last step, so a
/// task does not count as slow merely because it reports seldom. It returns nothing if there is no earlier rate to
/// compare with.
std::optional<SteadyTime> overdue_at(const ProgressRate& pace);

/// Notes that `overdue_at` has passed without a rise.
void note_standstill(ProgressRate& pace);

}  // namespace dagward::engine
