#include "engine/detectors/stale_detector.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/detectors/event_reports.hpp"
#include "engine/incidents/time_in_words.hpp"
#include "engine/scheduling/after_triggers.hpp"

namespace dagward::engine {
namespace {

constexpr int kSlotsUntilStale = 3;
constexpr Duration kStaleLeeway = 1h;
constexpr Duration kLongestPause = std::chrono::days(7);

/// The time from which the DAG is stale if it has no success after `since`.
std::optional<Time> stale_at(const DagEntry& dag, Time since, bool paused) {
  if (const auto freshness = dag.definition->freshness) return since + *freshness;
  if (!dag.schedule) return std::nullopt;
  if (paused) return since + kLongestPause;
  std::optional<Time> slot = since;
  for (int count = 0; slot && count < kSlotsUntilStale; ++count) slot = dag.schedule->next(*slot);
  return slot ? std::optional(*slot + kStaleLeeway) : std::nullopt;
}

std::string why_no_success(const DagEntry& dag, Time since, Time now) {
  if (const int failures = dag.record.failures_in_a_row; failures > 0)
    return failures == 1 ? "its last run failed" : fmt::format("its last {} runs failed", failures);
  if (!dag.schedule) {
    return dag.definition->after.empty() ? "it has no schedule, and no run that was triggered has succeeded"
                                         : "it waits for a success of " + some_of(awaited_dags(dag));
  }
  if (dag.schedule->next(since).value_or(Time::max()) >= now) return "its schedule has had no slot in that time";
  return "its slots were missed, or their runs were cancelled";
}

}  // namespace

void StaleDetector::check(const DagEntry& dag) {
  checks_.clear(dag.id());
  if (dag.is_retired() || !dag.definition) return;
  const Time now = context_.now.wall;
  const DagRecord& record = dag.record;
  const IncidentKey key{dag.id(), IncidentKind::Stale};
  if (!context_.limits.follows_schedules) return incidents_.resolve(key, resolved_by_schedules_off(dag));
  const Time since = std::max(record.last_success.value_or(Time()), record.watched_since.value_or(now));
  const Incident* open = incidents_.find(key);
  const bool has_succeeded = open != nullptr && record.last_success >= open->opened_at;
  // A pause, a resume or a new schedule starts the count afresh, but mends nothing that is stale already.
  const bool counts_afresh = !dag.definition->freshness && (open == nullptr || has_succeeded);
  auto deadline = stale_at(dag, counts_afresh ? std::max(since, record.rescheduled_at.value_or(since)) : since,
                           record.paused && counts_afresh);
  if (deadline && open != nullptr && !counts_afresh && !dag.definition->freshness) deadline = now;
  if (!deadline || *deadline > now) {
    checks_.set(dag.id(), deadline);
    incidents_.resolve(
        key, dag.id() + (has_succeeded ? " has succeeded again" : " is no longer overdue, as its file has changed"));
  } else if (open != nullptr || incidents_.find({dag.id(), IncidentKind::Failed}) == nullptr) {
    incidents_.raise(key, describe(dag, since));
  }
}

void StaleDetector::check_due() {
  while (const auto dag = checks_.take_due(context_.now.wall)) check(dags_.at(*dag));
}

IncidentDetails StaleDetector::describe(const DagEntry& dag, Time since) const {
  const Time now = context_.now.wall;
  const auto freshness = dag.definition->freshness;
  IncidentDetails trouble{
      .summary = fmt::format("{} is stale: no success since {}", dag.id(), time_in_words(since, *dag.definition))};
  if (freshness) trouble.notes = {fmt::format("Its freshness is {}.", format_duration(*freshness))};
  if (const auto& running = runs_.of_dag(dag.id()).running; !running.empty()) {
    const RunRecord& run = runs_.at(*running.begin()).record;
    trouble.run = run.id;
    trouble.cause = fmt::format("run {} has been going since {}", run.id,
                                time_in_words(run.started_at.value_or(now), *dag.definition));
  } else if (const auto& waiting = runs_.of_dag(dag.id()).waiting; !waiting.empty()) {
    trouble.run = waiting.begin()->second;
    trouble.cause = fmt::format("run {} waits for {}", waiting.begin()->second, some_of(dag.definition->after));
  } else if (dag.record.paused) {
    trouble.cause = "it is paused";
    trouble.steps = {{"Resume it", "dagward resume " + dag.id()}};
  } else if (const int skips = dag.record.skips_in_a_row; skips > 0) {
    trouble.cause = skips == 1 ? "its last run was skipped" : fmt::format("its last {} runs were skipped", skips);
    trouble.notes.emplace_back("If that skip is an ordinary branch, give its task 'allow_skip: true'.");
    trouble.steps = {{"See those runs", fmt::format("dagward runs {} --state skipped", dag.id())}};
  } else {
    trouble.cause = why_no_success(dag, since, now);
    trouble.steps = {{"Run it now", "dagward trigger " + dag.id()}};
  }
  trouble.steps.push_back({"See why", "dagward why " + dag.id()});
  return trouble;
}

}  // namespace dagward::engine
