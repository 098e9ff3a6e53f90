#pragma once

#include <map>
#include <string>
#include <vector>

#include "dagward/model/time.hpp"

namespace dagward {

struct OutputHistory {
  std::vector<double> values;  ///< The last ten values that were numbers.
  std::string latest;          ///< The latest value, shortened. `checksum` covers the whole value.
  std::uint64_t checksum = 0;
  Time unchanged_since;

  bool operator==(const OutputHistory&) const = default;
};

/// What is usual for a task, from its last successes. It outlives the runs that it comes from.
struct Baseline {
  std::string dag;
  std::string task;
  std::vector<double> seconds;
  std::map<std::string, OutputHistory> outputs;  ///< The history of each output that is under `expect`.
  /// For a matrix that is made at run time, the latest instances, each in the form `[a,b]`.
  std::vector<std::string> parts;

  bool operator==(const Baseline&) const = default;
};

}  // namespace dagward
