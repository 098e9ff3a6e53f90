#pragma once

#include "dagward/model/answers/coverage_table.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::engine {

/// A copy of what the engine knows of a DAG's slots in some stretch of time. With it, another thread can work out the
/// days, which for many DAGs would hold up the engine.
struct SlotStates {
  DagPtr definition;
  schedule::Schedule slots;
  Time now;
  std::int64_t gap_slots = 0;
  std::vector<std::pair<Interval, DayState>> stretches;  ///< They are oldest first, and none overlaps another.
};

/// Returns the present date in the DAG's zone.
Date today_of(const SlotStates& states);
/// The stretches must take in these days, as far as the days have passed.
DagDays days_of(const SlotStates& states, Date first_day, Date last_day);

}  // namespace dagward::engine
