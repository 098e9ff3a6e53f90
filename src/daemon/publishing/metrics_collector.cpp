#include "daemon/publishing/metrics_collector.hpp"

#include <unordered_map>

namespace dagward::daemon {

void MetricsCollector::count(const engine::Effects& effects, std::optional<Duration> commit,
                             std::span<const Duration> dispatches) {
  if (commit) measures_.commits.add(*commit);
  for (const Duration wait : dispatches) measures_.dispatches.add(wait);
  for (const auto& [dag, task, state, took] : effects.tally.attempts) {
    AttemptTotals& totals = measures_.dags[dag].attempts[{task, state}];
    ++totals.count;
    // A counter must not fall, even if the clock was set back while the attempt ran.
    totals.took += std::max(took, Duration());
  }
  for (const engine::OutputSample& reading : effects.tally.readings)
    reported_[reading.dag][reading.task].since_last_run[{reading.task, reading.part, reading.name}] = reading.value;
  for (const auto& [dag, state] : effects.tally.runs) {
    ++measures_.dags[dag].runs[state];
    for (auto& [task, reported] : reported_[dag]) {
      if (!reported.since_last_run.empty()) reported.earlier = std::exchange(reported.since_last_run, {});
    }
  }
}

/// Leaves out the tasks and outputs that the file no longer has.
void MetricsCollector::follow_definition(const Dag& definition, DagMeasures& dag) {
  auto& reported = reported_[definition.id];
  if (dag.attempts.empty() && reported.empty()) return;
  std::unordered_map<std::string_view, const Task*> tasks;
  for (const Task& task : definition.tasks) tasks.emplace(task.id, &task);
  std::erase_if(dag.attempts, [&](const auto& each) { return !tasks.contains(each.first.first); });
  std::erase_if(reported, [&](const auto& each) { return !tasks.contains(each.first); });
  for (const auto& [id, outputs] : reported) {
    const Task& task = *tasks.at(id);
    for (const auto* values : {&outputs.earlier, &outputs.since_last_run}) {
      for (const auto& [key, value] : *values) {
        if (std::ranges::count(task.extras->expect, key.name, &Expectation::output) > 0) dag.outputs[key] = value;
      }
    }
  }
}

void MetricsCollector::look_at(const engine::Engine& engine, Instant now) {
  const engine::Load load = engine.current_load();
  measures_.workers_busy = load.running_tasks - load.running_pods;
  measures_.tasks_ready = load.ready_tasks;
  measures_.runs_running = load.running_runs;
  measures_.pools = engine.pools();
  measures_.incidents.clear();
  for (const Incident& incident : engine.open_incidents()) ++measures_.incidents[incident.kind];

  auto before = std::exchange(measures_.dags, {});
  for (const DagView& view : engine.dags(now)) {
    DagMeasures& counted = before[view.record.id];
    DagMeasures& dag = measures_.dags[view.record.id] = {.last_success = view.record.last_success,
                                                         .next_run = view.next_run,
                                                         .paused = view.record.paused,
                                                         .gaps = view.gaps,
                                                         .runs = std::move(counted.runs),
                                                         .attempts = std::move(counted.attempts)};
    for (const IncidentKind kind : view.open_incidents) ++dag.incidents[kind];
    if (view.definition) follow_definition(*view.definition, dag);
  }
  std::erase_if(reported_, [&](const auto& each) { return !measures_.dags.contains(each.first); });
  for (const engine::OutputSample& reading : engine.readings())
    measures_.dags[reading.dag].outputs.try_emplace({reading.task, reading.part, reading.name}, reading.value);
}

}  // namespace dagward::daemon
