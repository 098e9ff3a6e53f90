#pragma once

// What `dagward report` finds. Each list is whole, and has its worst entry first.

#include "dagward/model/answers/views.hpp"

namespace dagward {

/// The failures whose causes differ only in times, ids and counts. The single values are those of the latest failure.
struct FailureGroup {
  std::string cause;
  std::optional<Reason> reason;
  RunId run = 0;
  std::string task;  ///< It is empty if the run has failed as a whole.
  Time first_at;
  Time last_at;
  std::int64_t runs = 0;
  std::int64_t runs_still_failed = 0;  ///< The others were retried or marked, go on, or were allowed the failure.
  std::vector<std::string> dags;
};

struct TrendPoint {
  RunId run = 0;
  Time at;
  double value = 0;
};

/// A task's duration in seconds, or one of its outputs, that has moved to another level and stayed there.
struct Trend {
  std::string dag;
  std::string task;
  std::string output;  ///< It is empty for a duration.
  double was = 0;
  double now = 0;
  Time since;  ///< From this time, the values have been nearer to the new level than to the old.
  RunId first_run = 0;
  std::vector<TrendPoint> points;  ///< The values that it was judged by, oldest first, or an even sample of them.
};

/// A task that has succeeded only after a failed attempt. The single values are those of the latest such attempt.
struct RetriedTask {
  std::string dag;
  std::string task;
  std::int64_t runs = 0;
  std::int64_t runs_of_dag = 0;
  RunId run = 0;
  std::string cause;
};

/// A DAG that has missed its `due`, once for each `late` incident.
struct OverdueDag {
  std::string dag;
  std::int64_t times = 0;
  Duration longest{};
  bool is_still_late = false;
  std::string cause;  ///< What the slot waited for the last time.
};

/// A DAG's slots that got their run over a minute after their time.
struct LateSlots {
  std::string dag;
  std::int64_t slots = 0;
  Duration longest{};
};

struct PeriodReport {
  Time since;
  Time until;
  /// It is set if retention has removed a part of the period, and is then the time of the newest thing removed.
  std::optional<Time> removed_until;
  std::string summary;
  std::int64_t runs = 0;  ///< Those that have ended in the period, or are unfinished.
  std::int64_t failed_runs = 0;
  std::vector<FailureGroup> failures;
  std::vector<Trend> slower;
  std::vector<Trend> fallen;
  std::vector<Gap> gaps;  ///< There is one for each DAG and reason, which sums up its gaps.
  std::vector<OverdueDag> overdue;
  std::vector<LateSlots> late;
  std::vector<MissedSlots> missed;  ///< There is one for each DAG and reason.
  std::vector<RetriedTask> retried;
};

}  // namespace dagward
