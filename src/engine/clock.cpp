#include "clock.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "incidents.hpp"
#include "since.hpp"

namespace dagward::engine {
namespace {

Time latest_time_seen(const DagRecord& dag) {
  return std::max({dag.slot_mark, dag.last_interval_end.value_or(Time()), dag.last_success.value_or(Time())});
}

/// Tells whether the time was in the future.
bool set_back(auto& time, Time now) {
  if (!(time > now)) return false;
  time = now;
  return true;
}

/// A time in the future would keep `stale`, `frozen` and reminders quiet until it has come.
void set_back_watches(State& state, DagState& dag) {
  const Time now = state.now.wall;
  for (auto& [name, cursor] : dag.cursors) {
    if (set_back(cursor.changed_at, now)) state.ledger.save(cursor);
  }
  for (auto& [task, baseline] : dag.baselines) {
    for (auto& [name, history] : baseline.outputs) {
      if (set_back(history.unchanged_since, now)) state.ledger.save(baseline);
    }
  }
  for (const Topic& topic : open_topics(state, dag.record.id)) {
    Incident& incident = state.incidents.at(topic);
    const bool was_sent_ahead = state.policy && incident.due > now + state.policy->remind_every;
    if (!set_back(incident.opened_at, now) && !was_sent_ahead) continue;
    incident.due = now;
    save(state, incident);
  }
}

}  // namespace

bool is_ahead_of_clock(const DagRecord& dag, Time now) { return latest_time_seen(dag) > now; }

std::optional<Time> check_clock(State& state) {
  const Time now = state.now.wall;
  const Topic topic{"", IncidentKind::Broken, "clock"};
  const Duration tolerance = state.incidents.contains(topic) ? Duration() : kClockTolerance;
  std::vector<std::string> ahead;
  Time latest = now;
  for (const auto& [id, dag] : state.dags) {
    if (dag.record.retired_at || !is_ahead_of_clock(dag.record, now + tolerance)) continue;
    ahead.push_back(id);
    latest = std::max(latest, latest_time_seen(dag.record));
  }
  if (ahead.empty()) {
    resolve(state, topic, "no DAG is ahead of the clock any more");
    return std::nullopt;
  }
  raise(
      state, topic,
      {.summary = fmt::format("the clock has gone back, and {} ahead of it",
                              ahead.size() == 1 ? ahead.front() + " is" : fmt::format("{} DAGs are", ahead.size())),
       .cause = fmt::format("the clock has been at {}, and no slot before that will run for {}", format_time(latest),
                            some_of(ahead)),
       .notes = {"If the clock is wrong now, set it right. If it was wrong before, rewind: otherwise those slots, and "
                 "DAGWARD_SINCE up to then, count as done."},
       .steps = {{"See what the clock says", "date --utc"}, {"If that is right", "dagward resume --all --rewind"}}});
  return latest;
}

void rewind_dag(State& state, DagState& dag, const FutureRuns& future) {
  const Time now = state.now.wall;
  DagRecord& record = dag.record;
  const auto since = future.earliest_since.find(record.id);
  set_since_back(state, dag, since == future.earliest_since.end() ? now : std::min(since->second, now));
  set_back(record.slot_mark, now);
  for (auto* time : {&record.last_interval_end, &record.last_success, &record.watched_since, &record.rescheduled_at})
    set_back(*time, now);
  state.ledger.save(record);
  dag.last_missed.reset();
  set_back_watches(state, dag);

  for (RunRecord stored : future.runs) {
    // The engine's own record of an unfinished run may be newer than the stored one.
    const auto active = state.runs.find(stored.id);
    RunRecord& run = active == state.runs.end() ? stored : active->second.record;
    if (run.scheduled_by != record.id || run.interval_end <= now) continue;
    run.scheduled_by.reset();
    state.ledger.save(run);
  }
  state.to_admit.insert(record.id);
  state.clock_check = Time();
}

}  // namespace dagward::engine
