#pragma once

// The one rule for what is usual for a task, and for what is a drop from that. `expect` and the plots both use it.

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/records.hpp"

namespace dagward::engine {

/// How many of a task's latest successes say what is usual.
inline constexpr std::size_t kRememberedSuccesses = 10;

/// Whether the run is of a backfill, or is called by a run for an old slot. Such a run does the work of an old
/// interval, so it has no cursors, and says nothing of how its DAG does today.
inline bool loads_history(const RunRecord& run) { return run.backfill || (run.parent && run.repeats_slot); }

/// Adds a success's value to the earlier ones, and forgets the oldest if they are too many.
void remember(std::vector<double>& earlier, double value);

/// Whether the output's name says that it counts trouble or work left, so that a fall is good news.
bool counts_trouble(std::string_view output);

/// There must be at least one value.
double median(std::vector<double> values);

/// Says how far the value is below the median of the earlier ones, as in `58% below its usual 1200`. It gives nothing
/// unless that is more than `max_drop` percent.
std::optional<std::string> describe_drop(double value, const std::vector<double>& earlier, double max_drop);

}  // namespace dagward::engine
