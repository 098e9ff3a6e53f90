#pragma once

#include <deque>
#include <random>

#include "dagward/engine/settings.hpp"
#include "engine/core/batch_builder.hpp"
#include "engine/core/events.hpp"

namespace dagward::engine {

/// A step back of the clock by up to this much is waited out without a word.
inline constexpr Duration kClockTolerance = 10min;

/// What every room of the engine needs: the time, the limits, and somewhere to put its rows and its events.
struct Context {
  BatchBuilder batch;
  Limits limits;
  std::mt19937_64 random;
  Instant now;
  Time started_at;  ///< The time at which this engine was made. A slot before that is late, however recent it is.
  std::deque<Event> events;

  void emit(Event event) { events.push_back(std::move(event)); }
};

}  // namespace dagward::engine
