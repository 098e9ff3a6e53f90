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
  return std::ranges::any_of(dag.tasks, [](const Task& task) { return !task.extras->call.empty(); });
}

/// Whether the run is for another slot than that of the present. A plain trigger repeats the latest slot, and its
/// children go on from their cursors as they would for the slot's own run.
bool is_of_another_time(const DagGraph& graph, const Run& run) {
  return loads_history(run.record) || graph.repeats_other_slot(run.record);
}

/// Returns the task's `params`, over those of its run that the callee has too.
Result<Variables> params_for(const Run& run, TaskIndex task, const Dag& callee) {
  if (auto problem = call_problem(*run.definition, run.spec(task), callee)) return std::unexpected(*problem);
  Variables given;
  for (const Param& param : callee.params) {
    if (const auto own = run.record.params.find(param.name); own != run.record.params.end()) given.insert(*own);
  }
  for (const auto& [name, text] : run.spec(task).extras->call_params) {
    auto value = fill_in(run, task, text, kArgumentLimit);
    if (!value) return std::unexpected(value.error());
    given[name] = std::move(*value);
  }
  auto params = resolve_params(callee, given);
  if (!params) return std::unexpected(fmt::format("it cannot call {}: {}", callee.id, one_line(params.error(), 2000)));
  return params;
}

/// Returns the result of a call whose child was cancelled, which is a failure if a timeout has caused that. `lack` is
/// what the child was still waiting for, if anything.
CallResult result_of_stopped(const Run& run, TaskIndex task, const std::string& lack = "") {
  const std::string detail = lack.empty() ? "" : ", as " + lack;
  const TaskRecord& record = run.tasks[task].record;
  const Task& spec = run.spec(task);
  const std::string child = record.child ? fmt::format("run {} of {}", *record.child, spec.extras->call) : "its call";
  if (record.reason == Reason::Timeout) {
    return {.reason = Reason::Timeout,
            .cause = fmt::format("{} did not end within the task's timeout of {}{}", child,
                                 format_duration(spec.timeout), detail)};
  }
  if (run.is_halted(task) && run.record.halt == Halt::Timeout) {
    return {.reason = Reason::RunTimeout,
            .cause = fmt::format("{}; {} was stopped{}", run_timeout_cause(*run.definition), child, detail)};
  }
  return {.state = TaskState::Cancelled, .cause = child + " was cancelled"};
}

}  // namespace

// A daemon that stops with a cancel starts no runs, but waits for the `when: always` tasks. So the child of such a task
// is started here, as soon as its DAG has no other run going.
void DagCalls::start_cleanup(const std::string& dag) {
  const DagRuns& of_dag = runs_.of_dag(dag);
  if (context_.limits.start_runs || !context_.limits.start_cleanups || !of_dag.running.empty()) return;
  const auto cleanup = std::ranges::find_if(of_dag.queued, [&](RunId id) {
    const Run* caller = runs_.caller_of(runs_.at(id).record);
    while (caller != nullptr && !caller->record.halt) caller = runs_.caller_of(caller->record);
    return caller != nullptr;
  });
  if (cleanup != of_dag.queued.end() && !waits_.hold_if_lacking(runs_.at(*cleanup))) runs_.start(*cleanup);
}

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

// Only the deploy that the run began with counts, whatever has become of the callee since.
Result<CalledDag> DagCalls::find_callee(const Run& run, const std::string& name) const {
  if (auto kept = find_kept_callee(run.record, run.callee_definitions, name)) return std::move(*kept);
  const DagEntry* dag = dags_.find_or_heir(name);
  if (dag == nullptr) return std::unexpected(dags_.problem_of_name("dag", name).value());
  if (!dag->definition)
    return std::unexpected(in_quotes(dag->id()) + " has no valid version to run: " + one_line(dag->record.error));
  return std::unexpected(
      fmt::format("{} had no valid file when this run began; to call it as it is now: dagward retry {}",
                  in_quotes(name), run.record.id));
}

std::optional<std::string> DagCalls::problem_of(const DagEntry& dag) const {
  if (!dag.definition) return std::nullopt;
  if (const auto problem = problems_.find(dag.id()); problem != problems_.end()) return problem->second;
  for (const Task& task : dag.definition->tasks) {
    if (auto problem = task.extras->call.empty() ? std::nullopt : dags_.problem_of_name("dag", task.extras->call))
      return problem;
  }
  return std::nullopt;
}

// Whether a run of the definition would wait for the work of this DAG, directly or by way of other upstreams.
bool DagCalls::comes_after(const Dag& definition, const DagEntry& dag) const {
  if (definition.after.empty()) return false;
  const std::vector<const DagEntry*> downstream = graph_.with_downstream({dag.id()});
  return std::ranges::any_of(definition.after, [&](const std::string& id) {
    return std::ranges::count(downstream, dags_.find_or_heir(id)) > 0;
  });
}

std::optional<std::string> DagCalls::why_not_callable(const Run& run, const CalledDag& called) const {
  // While a file is broken, its DAG stays in the last commit in which it was valid.
  if (const std::string& revision = called.callee.tree.revision; revision != run.record.tree.revision) {
    return fmt::format(
        "this run has commit {} and {} would have commit {}, since the file of one of them was broken when the run "
        "began; mend it, and then: dagward retry {}",
        short_id(run.record.tree.revision), called.id, short_id(revision), run.record.id);
  }
  if (const auto cycle = cycles_.find(run.record.dag); cycle != cycles_.end()) return cycle->second;
  // Runs keep the versions that they began with, so they can form a cycle that the present files do not have.
  const Run* first = &run;
  for (const Run* above = &run; above != nullptr; above = runs_.caller_of(above->record)) {
    const RunRecord& record = above->record;
    if (record.dag == called.id)
      return fmt::format("'dag' forms a cycle: run {} of {} waits for this call", record.id, record.dag);
    if (comes_after(*called.definition, *above->dag)) {
      return fmt::format("'dag' would wait for ever: {} comes after {}, whose run {} waits for this call", called.id,
                         record.dag, record.id);
    }
    first = above;
  }
  if (!is_of_another_time(graph_, run) || !has_cursors(*called.definition)) return std::nullopt;
  const BackfillRecord* backfill = first->record.backfill ? backfills_.find(*first->record.backfill) : nullptr;
  if (backfill != nullptr && backfill->ignores_cursors) return std::nullopt;
  return fmt::format(
      "{0} has cursors, which cannot go back to this run's interval; to run it with no DAGWARD_CURSOR: "
      "dagward backfill {1} --from {2} --to {2} --ignore-cursors",
      called.id, first->record.dag, schedule::format_in_zone(run.record.interval_end, zone_of(*first->definition)));
}

Result<RunId> DagCalls::start_child(const Run& run, TaskIndex task) {
  const auto called = find_callee(run, run.spec(task).extras->call);
  if (!called) return std::unexpected(called.error());
  if (auto problem = why_not_callable(run, *called)) return std::unexpected(*problem);
  auto params = params_for(run, task, *called->definition);
  if (!params) return std::unexpected(params.error());
  StoredRun child{.record = {.dag = called->id,
                             .version = called->callee.version,
                             .trigger = Trigger::Call,
                             .interval_start = run.record.interval_start,
                             .interval_end = run.record.interval_end,
                             .since = run.tasks[task].record.since.or_else([&] { return run.record.since; }),
                             .params = std::move(*params),
                             .repeats_slot = is_of_another_time(graph_, run),
                             .parent = run.record.id,
                             .parent_task = task,
                             .tree = called->callee.tree},
                  .definition = called->definition};
  give_callees(child,
               [&](const std::string& name) { return find_kept_callee(run.record, run.callee_definitions, name); });
  return starter_.queue_run(std::move(child));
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
    start_cleanup(runs_.at(*child).record.dag);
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
    const std::string lack = record.started_at ? "" : waits_.explain_giving_up(record, *run.definition);
    runs_.end_call(caller->key(record.parent_task), record.state == RunState::Cancelled
                                                        ? result_of_stopped(*caller, record.parent_task, lack)
                                                        : result_of(run));
  }
  start_cleanup(record.dag);
}

std::optional<StoredRun> DagCalls::note_rejected_run(const RunRecord& run, const std::string& cause) {
  if (!run.parent || runs_.find(*run.parent) == nullptr) return std::nullopt;
  return runs_.abandon(*run.parent, Reason::Lost, fmt::format("its call of {} cannot be stored: {}", run.dag, cause));
}

}  // namespace dagward::engine
