#pragma once

// When a DAG counts as flapping, by the results in `DagRecord::recent_results`.

#include <algorithm>

#include "dagward/model/records.hpp"

namespace dagward::engine {

inline constexpr std::size_t kResultsKept = 10;
/// A DAG flaps once it has begun to fail this often in its last results.
inline constexpr int kFallsOfFlapping = 3;
inline constexpr std::size_t kSuccessesUntilSteady = 5;
/// After this many failures in a row, a flapping DAG is plainly failing.
inline constexpr int kFailuresUntilFailing = 3;

/// The runs of backfills, files and callers each have work of their own, so their results make no series.
inline bool is_in_series(const RunRecord& run) { return !run.backfill && !run.file && !run.parent; }

/// Adds the run's result, and returns whether it has. A retry's does not count, so a person who retries a failed run
/// does not make its DAG flap.
inline bool add_result(DagRecord& dag, const RunRecord& run, bool has_succeeded) {
  if (!is_in_series(run) || run.id <= dag.last_result_run) return false;
  dag.last_result_run = run.id;
  dag.recent_results += has_succeeded ? 's' : 'f';
  if (dag.recent_results.size() > kResultsKept) dag.recent_results.erase(0, 1);
  return true;
}

inline bool begins_to_flap(const DagRecord& dag) {
  const std::string& results = dag.recent_results;
  int falls = 0;
  for (std::size_t place = 0; place < results.size(); ++place)
    falls += results[place] == 'f' && (place == 0 || results[place - 1] == 's') ? 1 : 0;
  return falls >= kFallsOfFlapping && results.ends_with("sf");
}

inline bool is_steady(const DagRecord& dag) {
  return dag.recent_results.ends_with(std::string(kSuccessesUntilSteady, 's'));
}

}  // namespace dagward::engine
