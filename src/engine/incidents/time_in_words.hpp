#pragma once

#include "dagward/model/definition/dag.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::engine {

/// Gives a time to the minute, in the DAG's zone. An incident's text is stored and shown for as long as the incident is
/// open, so it says since when something has been so, and not for how long.
inline std::string time_in_words(Time time, const Dag& dag) {
  return schedule::slot_name(std::chrono::floor<std::chrono::minutes>(time), dag.timezone);
}

}  // namespace dagward::engine
