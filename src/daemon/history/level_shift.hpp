#pragma once

// Tells a lasting change in a series of values from its noise.

#include <optional>
#include <span>

#include "dagward/model/ids.hpp"
#include "dagward/model/time.hpp"

namespace dagward::daemon {

struct Reading {
  double value = 0;
  Time at;
  RunId run = 0;
  std::size_t runs = 1;  ///< How many runs it stands for, if only some of the runs were read.
};

struct LevelShift {
  double was = 0;
  double now = 0;
  Reading first;  ///< From this one on, the readings are nearer to `now` than to `was`.
};

/// These take readings oldest first. They find a step or a creep that still holds at the end of the series, unless it
/// was over before `since`. The readings from before `since` show what is usual, such as a low at each weekend.
std::optional<LevelShift> find_rise(std::span<const Reading> readings, Time since);
std::optional<LevelShift> find_fall(std::span<const Reading> readings, Time since);

}  // namespace dagward::daemon
