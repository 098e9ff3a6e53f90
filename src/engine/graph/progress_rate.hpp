#pragma once

// How fast an attempt's numeric `progress` is rising, compared with its best.

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// Takes in an attempt's latest `progress`. One that is no count ends the watch on its rate.
void note_progress(Instant now, AttemptRecord& attempt, std::string_view progress);

/// The time from which the rate is too low even if the next rise came just then. So a task that only reports seldom
/// is not slow for that. It gives nothing if there is no rate to fall from.
std::optional<SteadyTime> overdue_at(const Pace& pace);

/// Notes that `overdue_at` has passed without a rise.
void note_standstill(Pace& pace);

}  // namespace dagward::engine
