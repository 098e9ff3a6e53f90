#pragma once

#include "dagward/model/records.hpp"

namespace dagward {

/// The stored runs that were made while the clock was ahead of the present.
struct FutureRuns {
  std::vector<RunRecord> runs;
  std::map<std::string, Time> earliest_since;  ///< For each DAG, the earliest `DAGWARD_SINCE` in those runs.
};

}  // namespace dagward
