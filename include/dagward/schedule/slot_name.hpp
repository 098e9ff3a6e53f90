#pragma once

#include "dagward/schedule/zone.hpp"

namespace dagward::schedule {

/// Names a slot for a person, in its DAG's zone: `2026-01-31 03:00 Asia/Seoul`. A time that a clock change repeats also
/// gets its offset.
std::string slot_name(Time slot, const std::string& timezone);

}  // namespace dagward::schedule
