#include "engine/calls/dag_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/calls.hpp"
#include "dagward/model/definition/params.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/references.hpp"

namespace dagward::engine {
namespace {

bool has_calls(const Dag& dag) {
  return std::ranges::any_of(dag.tasks, [](const Task& task) { return !task.call.empty(); });
}

/// Whether the run is for another slot than that of the present. A plain trigger repeats the latest slot, and its
/// children go on from their cursors as they would for the slot's own run.
bool is_of_another_time(const DagGraph& graph, const Run& run) {
  const RunRecord& record = run.record;
  const schedule::Schedule* slots = graph.slots_of(*run.dag);
  return loads_history(record) ||
         (record.repeats_slot && slots != nullptr && slots->latest(record.created_at) != record.interval_end);
}

/// Returns the task's `params`, over those of its run that the callee has too.
Result<Variables> params_for(const Run& run, TaskIndex task, const Dag& callee) {
  if (auto problem = call_problem(*run.definition, run.spec(task), callee)) return std::unexpected(*problem);
  Variables given;
  for (const Param& param : callee.params) {
    if (const auto own = run.record.params.find(param.name); own != run.record.params.end()) given.insert(*own);
  }
  for (const auto& [name, text] : run.spec(task).call_params) {
    auto value = fill_in(run, task, text, kArgumentLimit);
    if (!value) return std::unexpected(value.error());
    given[name] = std::move(*value);
  }
  auto params = resolve_params(callee, given);
  if (!params) return std::unexpected(fmt::format("it cannot call {}: {}", callee.id, one_line(params.error(), 2000)));
  return params;
}

/// Returns the result of a call whose child was cancelled, which is a failure if a timeout has caused that.
CallResult result_of_stopped(const Run& run, TaskIndex task) {
  const TaskRecord& record = run.tasks[task].record;
  const Task& spec = run.spec(task);
  const std::string child = record.child ? fmt::format("run {} of {}", *record.child, spec.call) : "its call";
  if (record.reason == Reason::Timeout) {
    return {
        .reason = Reason::Timeout,
        .cause = fmt::format("{} did not end within the task's timeout of {}", child, format_duration(spec.timeout))};
  }
  if (run.is_halted(task) && run.record.halt == Halt::Timeout) {
    return {.reason = Reason::RunTimeout,
            .cause = fmt::format("{}; {} was stopped", run_timeout_cause(*run.definition), child)};
  }
  return {.state = TaskState::Cancelled, .cause = child + " was cancelled"};
}

/// A daemon that stops with a cancel starts no runs, but waits for the `when: always` tasks. So the child of such a
/// task is started here, as soon as its DAG has no other run going.
void start_cleanup(const Limits& limits, ActiveRuns& runs, const std::string& dag) {
  const DagRuns& of_dag = runs.of_dag(dag);
  if (limits.start_runs || !limits.start_cleanups || !of_dag.running.empty()) return;
  const auto cleanup = std::ranges::find_if(of_dag.queued, [&](RunId id) {
    const Run* caller = runs.caller_of(runs.at(id).record);
    while (caller != nullptr && !caller->record.halt) caller = runs.caller_of(caller->record);
    return caller != nullptr;
  });
  if (cleanup != of_dag.queued.end()) runs.start(*cleanup);
}

}  // namespace

void DagCalls::index() {
  std::vector<DagPtr> definitions;
  for (const auto& [id, dag] : dags_.all()) {
    if (!dag.definition || dag.is_retired()) continue;
    definitions.push_back(dag.definition);
    if (has_calls(*dag.definition)) context_.emit(DagChanged{id});
  }
  cycles_ = call_cycles(definitions);
  problems_ = call_problems(definitions);
}

// A run that began before a rename still has the old id in its definition, so a call follows the rename.
Result<const DagEntry*> DagCalls::find_callee(const std::string& id) const {
  const auto found = dags_.all().find(id);
  if (found != dags_.all().end() && !found->second.is_retired()) return &found->second;
  std::vector<std::string_view> known;
  for (const auto& [each, dag] : dags_.all()) {
    if (dag.is_retired()) continue;
    if (dag.record.applied_renamed_from == id) return &dag;
    known.emplace_back(each);
  }
  return std::unexpected(
      fmt::format("'dag' names {}, and there is no such DAG{}", in_quotes(id), did_you_mean(id, known)));
}

std::optional<std::string> DagCalls::problem_of(const DagEntry& dag) const {
  if (!dag.definition) return std::nullopt;
  if (const auto problem = problems_.find(dag.id()); problem != problems_.end()) return problem->second;
  for (const Task& task : dag.definition->tasks) {
    if (task.call.empty()) continue;
    const auto callee = find_callee(task.call);
    if (!callee) return callee.error();
    if ((*callee)->id() != task.call)
      return fmt::format("'dag' names {}, which is now {}", in_quotes(task.call), in_quotes((*callee)->id()));
  }
  return std::nullopt;
}

std::optional<std::string> DagCalls::why_not_callable(const Run& run, const DagEntry& callee) const {
  if (!callee.definition)
    return in_quotes(callee.id()) + " has no valid version to run: " + one_line(callee.record.error);
  if (const auto cycle = cycles_.find(run.record.dag); cycle != cycles_.end()) return cycle->second;
  // Runs keep the versions that they began with, so they can form a cycle that the present files do not have.
  const Run* first = &run;
  for (const Run* above = &run; above != nullptr; above = runs_.caller_of(above->record)) {
    if (above->dag == &callee)
      return fmt::format("'dag' forms a cycle: run {} of {} waits for this call", above->record.id, callee.id());
    first = above;
  }
  if (!is_of_another_time(graph_, run) || !has_cursors(*callee.definition)) return std::nullopt;
  const BackfillRecord* backfill = first->record.backfill ? backfills_.find(*first->record.backfill) : nullptr;
  if (backfill != nullptr && backfill->ignores_cursors) return std::nullopt;
  return fmt::format(
      "{0} has cursors, which cannot go back to this run's interval; to run it with no DAGWARD_CURSOR: "
      "dagward backfill {1} --from {2} --to {2} --ignore-cursors",
      callee.id(), first->record.dag, schedule::format_in_zone(run.record.interval_end, zone_of(*first->definition)));
}

Result<RunId> DagCalls::start_child(const Run& run, TaskIndex task) {
  const auto callee = find_callee(run.spec(task).call);
  if (!callee) return std::unexpected(callee.error());
  if (auto problem = why_not_callable(run, **callee)) return std::unexpected(*problem);
  auto params = params_for(run, task, *(*callee)->definition);
  if (!params) return std::unexpected(params.error());
  return starter_.queue_run(**callee, {.trigger = Trigger::Call,
                                       .interval_start = run.record.interval_start,
                                       .interval_end = run.record.interval_end,
                                       .since = run.tasks[task].record.since.or_else([&] { return run.record.since; }),
                                       .params = std::move(*params),
                                       .repeats_slot = is_of_another_time(graph_, run),
                                       .parent = run.record.id,
                                       .parent_task = task});
}

void DagCalls::note_change(TaskKey key) {
  const Run* run = runs_.find(key.run);
  if (run == nullptr) return;
  const TaskRecord& task = run->tasks[key.task].record;
  const bool has_child = task.child && runs_.find(*task.child) != nullptr;
  if (has_ended(task.state) && has_child) runs_.halt(*task.child, Halt::Force);
  if (task.waits_for != Wait::Call) return;

  const bool stops = run->is_halted(key.task) || task.reason == Reason::Timeout;
  if (has_child && stops) return runs_.halt(*task.child, run->record.halt == Halt::Force ? Halt::Force : Halt::Cancel);
  if (has_child) return runs_.call(key, *task.child);
  // A child that a retry had queued again may have been cancelled before this task had its turn.
  if (stops || task.child) return runs_.end_call(key, result_of_stopped(*run, key.task));
  if (const auto child = start_child(*run, key.task)) {
    runs_.call(key, *child);
    start_cleanup(context_.limits, runs_, runs_.at(*child).record.dag);
  } else {
    runs_.end_call(key, {.reason = Reason::StartError, .cause = child.error()});
  }
}

void DagCalls::note_ended_run(const StoredRun& run) {
  // Only a run that is abandoned ends before its children.
  for (const TaskRecord& task : run.tasks) {
    if (task.child && runs_.find(*task.child) != nullptr) runs_.halt(*task.child, Halt::Force);
  }
  const RunRecord& record = run.record;
  if (const Run* caller = runs_.caller_of(record)) {
    runs_.end_call(caller->key(record.parent_task), record.state == RunState::Cancelled
                                                        ? result_of_stopped(*caller, record.parent_task)
                                                        : result_of(run));
  }
  start_cleanup(context_.limits, runs_, record.dag);
}

std::optional<StoredRun> DagCalls::note_rejected_run(const RunRecord& run, const std::string& cause) {
  if (!run.parent || runs_.find(*run.parent) == nullptr) return std::nullopt;
  return runs_.abandon(*run.parent, Reason::Lost, fmt::format("its call of {} cannot be stored: {}", run.dag, cause));
}

}  // namespace dagward::engine
