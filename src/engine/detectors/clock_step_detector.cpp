#include "engine/detectors/clock_step_detector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

Time latest_time_seen(const DagRecord& dag) {
  return std::max({dag.slot_mark, dag.last_interval_end.value_or(Time()), dag.last_success.value_or(Time())});
}

}  // namespace

bool is_ahead_of_clock(const DagRecord& dag, Time now) { return latest_time_seen(dag) > now; }

void ClockStepDetector::check_due() {
  if (next_check_ && *next_check_ <= context_.now.wall) next_check_ = check();
}

// Returns the time at which the clock will have caught up with every DAG.
std::optional<Time> ClockStepDetector::check() {
  const Time now = context_.now.wall;
  const IncidentKey key{"", IncidentKind::Broken, "clock"};
  const Duration tolerance = incidents_.find(key) != nullptr ? Duration() : kClockTolerance;
  std::vector<std::string> ahead;
  Time latest = now;
  for (const auto& [id, dag] : dags_.all()) {
    if (dag.record.retired_at || !is_ahead_of_clock(dag.record, now + tolerance)) continue;
    ahead.push_back(id);
    latest = std::max(latest, latest_time_seen(dag.record));
  }
  if (ahead.empty()) {
    incidents_.resolve(key, "no DAG is ahead of the clock any more");
    return std::nullopt;
  }
  incidents_.raise(
      key,
      {.summary = fmt::format("the clock has gone back, and {} ahead of it",
                              ahead.size() == 1 ? ahead.front() + " is" : fmt::format("{} DAGs are", ahead.size())),
       .cause = fmt::format("the clock once showed {}, so {} will run no slot until that time", format_time(latest),
                            some_of(ahead)),
       .notes = {"If the clock is wrong now, set it right. If the clock was wrong before, rewind. Otherwise Dagward "
                 "treats all work up to that time as done."},
       .steps = {{"See what the clock says", "date --utc"}, {"If that is right", "dagward rewind"}}});
  return latest;
}

}  // namespace dagward::engine
