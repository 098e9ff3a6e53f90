#pragma once

// The numbers behind /metrics.

#include <algorithm>

#include "dagward/model/answers/views.hpp"

namespace dagward {

/// A histogram of durations.
struct LatencyHistogram {
  /// The buckets' upper bounds in seconds. They reach from a quick commit to a long wait for a worker.
  static constexpr std::array kBounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,  0.1,   0.25,
                                      0.5,   1.0,    2.5,   10.0, 60.0,  300.0, 3600.0};

  std::array<std::int64_t, kBounds.size() + 1> counts{};  ///< The count in each bucket alone, not cumulated.
  double seconds = 0;

  void add(Duration span) {
    const double value = std::chrono::duration<double>(span).count();
    ++counts.at(static_cast<std::size_t>(std::ranges::lower_bound(kBounds, value) - kBounds.begin()));
    seconds += value;
  }
};

struct OutputKey {
  std::string task;
  std::string part;
  std::string name;

  auto operator<=>(const OutputKey&) const = default;
};

struct AttemptTotals {
  std::int64_t count = 0;
  Duration took{};
};

struct DagMeasures {
  std::optional<Time> last_success;
  std::optional<Time> next_run;
  bool paused = false;
  std::int64_t gaps = 0;
  std::map<IncidentKind, std::int64_t> incidents;
  std::map<RunState, std::int64_t> runs;
  std::map<std::pair<std::string, TaskState>, AttemptTotals> attempts;  ///< Ended attempts, by task id and state.
  std::map<OutputKey, double> outputs;
};

/// Everything that /metrics reports. The counters cover the time since `started_at`.
struct Measures {
  Time started_at;
  bool database_up = false;
  int workers = 0;
  int workers_busy = 0;
  std::size_t tasks_ready = 0;
  std::size_t runs_running = 0;
  std::vector<PoolUse> pools;
  std::map<IncidentKind, std::int64_t> incidents;
  std::map<std::string, DagMeasures> dags;  ///< The DAGs that are not retired, by id.
  LatencyHistogram dispatches;
  LatencyHistogram commits;
};

}  // namespace dagward
