#pragma once

#include <deque>
#include <random>

#include "dagward/engine/settings.hpp"
#include "engine/core/batch_builder.hpp"
#include "engine/core/events.hpp"

namespace dagward::engine {

/// If the clock goes back by no more than this, the engine waits for it to catch up and opens no incident.
inline constexpr Duration kClockTolerance = 10min;

/// What every part of the engine needs: the time, the limits, and somewhere to put its rows and its events.
struct Context {
  BatchBuilder batch;
  Limits limits;
  std::mt19937_64 random;
  Instant now;
  Time started_at;  ///< The time at which this engine was made. A slot before that is late, however recent it is.
  std::optional<Interval> last_outage;  ///< When the database last took no writes.
  std::deque<Event> events;
  /// A forecast starts no process and sends no alert, so it is spared the work that only those need.
  bool is_forecast = false;

  void emit(Event event) { events.push_back(std::move(event)); }
};

}  // namespace dagward::engine
