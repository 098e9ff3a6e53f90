// What `retry` and `mark` do to the runs that `dag` tasks link to theirs. A child never runs without a caller that
// waits for it, so a command for either of the two reopens both.

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "engine/retry/lost_files.hpp"
#include "engine/retry/reopen.hpp"

namespace dagward::engine {
namespace {

std::unexpected<Refusal> conflict(std::string message) { return refuse(Refusal::Kind::Conflict, std::move(message)); }

Answer<Reopening> plan_active_caller(const Run& caller, TaskIndex task, RunFolder folder, bool without_files) {
  if (caller.record.halt) return conflict("it is being stopped");
  Reopening plan{.run = caller.records(),
                 .own = caller.definition,
                 .chosen = TasksToRerun(caller.tasks.size()),
                 .kept_calls = {task}};
  plan.chosen[task] = true;
  if (const TaskRecord* busy = first_busy(plan.run, downstream_of(plan.run, plan.chosen)))
    return conflict(fmt::format("{}, which follows the call, is running", in_quotes(busy->id)));
  TasksToRerun with_files = plan.chosen;
  plan.without_files = mark_lost_files(plan.run, folder, with_files);
  if (const auto lost = choose_to_remake_files(plan.run, with_files); !lost.empty() && !without_files)
    return conflict(fmt::format("its folder no longer has the files of {}", some_of(lost)));
  return plan;
}

}  // namespace

Relatives find_relatives(const StoredRun& run, const std::function<std::optional<Relative>(RunId)>& read) {
  Relatives relatives;
  const auto add = [&](RunId id) -> const StoredRun* {
    auto relative = read(id);
    return relative ? &relatives.emplace(id, std::move(*relative)).first->second.run : nullptr;
  };
  for (const StoredRun* below = &run; below != nullptr && below->record.parent;) below = add(*below->record.parent);
  for (std::vector<const StoredRun*> callers{&run}; !callers.empty();) {
    const StoredRun& caller = *callers.back();
    callers.pop_back();
    for (const TaskRecord& task : caller.tasks) {
      if (!task.child || task.state == TaskState::Success || !has_ended(caller.record.state)) continue;
      if (const StoredRun* child = add(*task.child)) callers.push_back(child);
    }
  }
  return relatives;
}

// The copy of a run from the store is out of date if the run has ended, or its DAG has been renamed, since it was read.
Answer<> RunReopener::check_is_at_rest(const RunRecord& run) const {
  if (runs_.find(run.id) != nullptr)
    return conflict(fmt::format("run {0} has not ended; 'dagward wait {0}' returns when it has", run.id));
  const DagEntry& dag = dags_.at(run.dag);
  const bool was_renamed =
      run.id <= dag.renamed_up_to || (!dag.definition && dag.is_retired() && dag.record.path.empty());
  if (has_ended(run.state) && !was_renamed) return {};
  return conflict(fmt::format("run {} has changed this very moment; try again", run.id));
}

Answer<> RunReopener::plan_children(Plans& plans, const RetryRequest& request) const {
  for (std::size_t next = 0; next < plans.size(); ++next) {
    Reopening& caller = plans[next];
    for (const TaskIndex index : std::exchange(caller.kept_calls, {})) {
      const TaskRecord& task = caller.run.tasks[index];
      const auto relative = request.relatives.find(*task.child);
      // Without its earlier child, the task starts a new one.
      if (relative == request.relatives.end() || relative->second.run.record.state == RunState::Success) continue;
      const auto& [child, folder] = relative->second;
      const std::string& callee = caller.run.definition->tasks[task.spec()].extras->call;
      if (callee != child.record.dag && callee != caller.own->tasks[task.spec()].extras->call) continue;
      if (auto at_rest = check_is_at_rest(child.record); !at_rest) return at_rest;
      auto plan = plan_retry(child, {.folder = folder, .without_files = request.without_files});
      if (!plan) {
        return conflict(fmt::format(
            "{0} has called run {1} of {2}, which cannot be retried: {3}\nTo call {2} anew, which repeats what it has "
            "done: dagward retry {4} --from {5}",
            in_quotes(task.id), child.record.id, child.record.dag, plan.error().message, task.run,
            shell_word(task.id)));
      }
      caller.kept_calls.insert(index);
      plans.push_back(std::move(*plan));
    }
  }
  return {};
}

Answer<Reopening> RunReopener::plan_caller(const RunRecord& child, const RetryRequest& request) const {
  const auto relative = request.relatives.find(*child.parent);
  if (relative == request.relatives.end()) return conflict("it is no longer stored, so start a new run");
  const auto& [stored, folder] = relative->second;
  const Run* active = runs_.find(*child.parent);
  const TaskRecord& task =
      active != nullptr ? active->tasks.at(child.parent_task).record : stored.tasks.at(child.parent_task);
  if (task.child != child.id)
    return conflict(fmt::format("its task {} has been started afresh since then", in_quotes(task.id)));
  // The child would take the present deploy, and a caller with running tasks cannot.
  if (active != nullptr && !dags_.has_present_tree(active->record)) {
    return conflict(fmt::format(
        "it is still going with the files of an earlier deploy; 'dagward wait {}' returns when it has ended",
        active->record.id));
  }
  if (active != nullptr) return plan_active_caller(*active, task.index, folder, request.without_files);
  if (auto at_rest = check_is_at_rest(stored.record); !at_rest) return std::unexpected(at_rest.error());
  // Whoever repeats a part of the child has asked for what follows the call to be repeated too.
  const auto from = request.from ? std::optional(task.id) : std::nullopt;
  auto plan = plan_retry(stored, {from, folder, request.without_files}, task.index);
  if (!plan) return plan;
  const std::string& callee = plan->run.definition->tasks[task.spec()].extras->call;
  if (!plan->kept_calls.contains(task.index) ||
      (callee != child.dag && callee != plan->own->tasks[task.spec()].extras->call))
    return conflict(fmt::format("its file has changed what the task {} calls; to take that change: dagward retry {}",
                                in_quotes(task.id), task.run));
  return plan;
}

Answer<> RunReopener::plan_callers(RunRecord run, Plans& plans, const RetryRequest& request) const {
  while (run.parent) {
    auto plan = plan_caller(run, request);
    if (!plan) {
      return conflict(fmt::format("run {} was called by run {}, which cannot wait for it again: {}", run.id,
                                  *run.parent, plan.error().message));
    }
    run = plans.emplace_back(std::move(*plan)).run.record;
    // A caller that is still going has its own caller waiting already.
    if (!has_ended(run.state)) break;
  }
  return {};
}

}  // namespace dagward::engine
