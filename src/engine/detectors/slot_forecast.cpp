#include "engine/detectors/slot_forecast.hpp"

#include <algorithm>
#include <numeric>

namespace dagward::engine {
namespace {

ExpectedEnd later_of(ExpectedEnd one, ExpectedEnd other) {
  return {std::max(one.not_before, other.not_before), std::max(one.to_go, other.to_go)};
}

ExpectedEnd followed_by(ExpectedEnd start, Duration work) { return {start.not_before + work, start.to_go + work}; }

}  // namespace

const Run* running_run_of_slot(const ActiveRuns& runs, const DagEntry& dag, Time slot) {
  for (const RunId id : runs.of_dag(dag.id()).running) {
    const Run& run = runs.at(id);
    if (run.record.is_for_slot && run.record.interval_start < slot && slot <= run.record.interval_end) return &run;
  }
  return nullptr;
}

Duration SlotForecast::side_by_side(const Task& spec, const std::vector<Duration>& instances) const {
  if (instances.empty()) return {};
  const int workers = std::max(context_.limits.workers, 1);
  const int at_once = spec.max_parallel > 0 ? std::min(spec.max_parallel, workers) : workers;
  return std::max(std::ranges::max(instances), std::reduce(instances.begin(), instances.end()) / at_once);
}

ExpectedEnd SlotForecast::after_task(ExpectedEnd start, const RunRecord& record, const Task& spec) const {
  std::vector<Duration> instances;
  for (const std::string& part : baselines_.parts_of(record.dag, spec))
    instances.push_back(baselines_.usual_duration(record, spec.id + part).value_or(Duration()));
  return followed_by(start, side_by_side(spec, instances));
}

ExpectedEnd SlotForecast::after_task(ExpectedEnd start, const Run& run, TaskIndex task) const {
  if (has_ended(run.tasks[task].record.state)) return start;
  const auto group = run.groups.find(task);
  const bool has_instances = group != run.groups.end() && !group->second.instances.empty();
  if (run.spec(task).fans_out() && !has_instances) return after_task(start, run.record, run.spec(task));
  ExpectedEnd end = start;
  std::vector<Duration> unstarted;
  for (const TaskIndex index : has_instances ? group->second.instances : std::vector{task}) {
    const ActiveTask& each = run.tasks[index];
    if (has_ended(each.record.state)) continue;
    const Duration usual = baselines_.usual_duration(run.record, each.record.id).value_or(Duration());
    if (each.attempt) {
      end.not_before = std::max(end.not_before, each.attempt->started_at + usual);
      continue;
    }
    if (each.record.retry_at) end.not_before = std::max(end.not_before, each.record.retry_at->wall + usual);
    unstarted.push_back(usual);
  }
  return later_of(end, followed_by(start, side_by_side(run.spec(task), unstarted)));
}

ExpectedEnd SlotForecast::after_run(ExpectedEnd start, const DagEntry& dag, const Run* run) const {
  const Dag& definition = run != nullptr ? *run->definition : *dag.definition;
  std::vector<ExpectedEnd> ends(definition.tasks.size(), start);
  ExpectedEnd last = start;
  for (const TaskIndex task : topological_order(definition, successors_of(definition))) {
    const Task& spec = definition.tasks[task];
    ExpectedEnd& end = ends[task];
    for (const TaskIndex need : spec.needs) end = later_of(end, ends[need]);
    if (spec.when == When::Failure) continue;
    end = run != nullptr ? after_task(end, *run, task) : after_task(end, RunRecord{.dag = dag.id()}, spec);
    last = later_of(last, end);
  }
  return last;
}

// It calls itself for each upstream, and an entry in `known_` is made first so that a cycle ends.
ExpectedEnd SlotForecast::end_of(const DagEntry& dag, Interval stretch) {  // NOLINT(misc-no-recursion)
  consulted_.insert(dag.id());
  const auto uncovered = coverage_.uncovered(dag.id(), stretch);
  if (!uncovered) return {};
  const schedule::Schedule& slots = *graph_.slots_of(dag);
  const Time slot = last_slot_in(slots, *uncovered);
  const auto [known, is_new] = known_.try_emplace({dag.id(), slot});
  if (!is_new) return known->second;
  first_work_ = std::min(first_work_, slot);

  const Run* run = running_run_of_slot(runs_, dag, slot);
  ExpectedEnd start{slot};
  for (const std::string& id : run == nullptr ? dag.definition->after : std::vector<std::string>()) {
    const DagEntry* upstream = graph_.find(id);
    const schedule::Schedule* its_slots = upstream == nullptr ? nullptr : graph_.slots_of(*upstream);
    if (its_slots != nullptr)
      start = later_of(start, end_of(*upstream, needed_of_upstream(dag, *its_slots, interval_of(slots, slot))));
  }
  return known->second = after_run(start, dag, run);
}

}  // namespace dagward::engine
