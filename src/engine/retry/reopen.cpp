#include "engine/retry/reopen.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/graph/work_done.hpp"
#include "engine/retry/covered_work.hpp"
#include "engine/retry/lost_files.hpp"
#include "engine/retry/present_file.hpp"

namespace dagward::engine {
namespace {

bool is_any_chosen(const TasksToRerun& tasks) { return std::ranges::find(tasks, true) != tasks.end(); }

/// Resets a record so that its task runs again. If the task's matrix `is_made_anew`, an instance is left out until the
/// new matrix has it again.
void start_afresh(TaskRecord& record, bool is_made_anew) {
  const bool is_left_out = is_made_anew && record.part_of;
  record = {.run = record.run,
            .index = record.index,
            .id = record.id,
            .state = is_left_out ? TaskState::Cancelled : TaskState::Pending,
            .attempts = record.attempts,
            .earlier_attempts = record.attempts,
            .since = record.since,
            .instances = is_made_anew ? 0 : record.instances,
            .part_of = record.part_of,
            .place = is_left_out ? std::nullopt : record.place,
            .values = record.values};
}

/// Making files again repeats work that has succeeded, which may not be safe to do twice. So it is done only if the
/// operator has named, with `--from`, a task that such files began with.
Answer<std::vector<std::string>> remake_files_if_asked(const StoredRun& run, const RetryRequest& request,
                                                       TasksToRerun& chosen) {
  if (request.without_files) return {};
  std::vector<std::string> remade = choose_to_remake_files(run, chosen);
  if (remade.empty()) return remade;
  if (request.from) {
    const TaskIndex from = find_task(run, *request.from).value();
    const bool has_lost_files = std::ranges::any_of(run.tasks, [&](const TaskRecord& each) {
      return each.spec() == run.tasks[from].spec() && each.left_files == LeftFiles::Lost;
    });
    if (has_lost_files && first_chosen_before(run, chosen, from) == run.tasks[from].id) return remade;
  }
  const TaskIndex last_added = std::ranges::find(run.tasks, remade.back(), &TaskRecord::id)->index;
  return refuse(Refusal::Kind::Conflict,
                fmt::format("the folder of run {0} no longer has the files that were there after {1}\n"
                            "To make them again, which repeats those tasks: dagward retry {0} --from {2}\n"
                            "If the tasks that are to run need no files, add --without-files",
                            run.record.id, some_of(remade), shell_word(first_chosen_before(run, chosen, last_added))));
}

/// A restore ends an attempt with no proof that its pod is gone. Then only the pod's own deadline is proof.
Answer<> check_pods_have_ended(const StoredRun& run, Time now) {
  for (const AttemptRecord& attempt : run.attempts) {
    if (!attempt.pod || !attempt.ended_at || attempt.obstacle.empty() || attempt.pod->ends_by <= now) continue;
    return refuse(
        Refusal::Kind::Conflict,
        fmt::format("the pod {}/{} may still be running {} of run {}, since a restore has lost track of it; "
                    "its time is up in {}, so retry then",
                    attempt.pod->name_space, attempt.pod->name, in_quotes(run.tasks[attempt.task].id), run.record.id,
                    format_duration(std::chrono::ceil<std::chrono::minutes>(attempt.pod->ends_by - now))));
  }
  return {};
}

/// Returns the chosen `dag` tasks that would give a new child just what they gave the one that they have.
std::set<TaskIndex> unchanged_calls(const StoredRun& run, const Dag& own, const TasksToRerun& chosen,
                                    const TasksToRerun& outdated) {
  const TasksToRerun downstream = downstream_of(run, chosen);
  std::set<TaskIndex> calls;
  for (const TaskRecord& task : run.tasks) {
    if (!task.child || !chosen[task.index] || downstream[task.index] || outdated[task.index]) continue;
    const Task& spec = run.definition->tasks[task.spec()];
    const bool is_all_anew = task.part_of && chosen[*task.part_of];
    if (!is_all_anew && !spec.extras->call.empty() &&
        spec.extras->call_params == own.tasks[task.spec()].extras->call_params)
      calls.insert(task.index);
  }
  return calls;
}

}  // namespace

Answer<> RunReopener::check_not_covered(const StoredRun& run, const TasksToRerun& chosen, std::string_view command,
                                        const std::string& from) const {
  const auto covered = find_covered_task(run, chosen, cursors_, since_, runs_, dags_);
  if (!covered) return {};
  return refuse(
      Refusal::Kind::Conflict,
      fmt::format("{1} of run {0} would load data twice: {2}\nLater runs load whatever {3} has left. To run it "
                  "all the same: dagward retry {0} --from {4}",
                  run.record.id, command, covered->reason, run.tasks[covered->task].id,
                  shell_word(from.empty() ? first_chosen_before(run, chosen, covered->task) : from)));
}

// A task's state sums up those of its instances, so it is worked out again when one of them has changed.
void RunReopener::sum_up_again(TaskRecord& task) {
  task.state = TaskState::Pending;
  task.reason.reset();
  context_.batch.save(task);
}

void RunReopener::reopen_tasks(Reopening& plan) {
  StoredRun& run = plan.run;
  const std::vector<Task>& specs = run.definition->tasks;
  const TasksToRerun afresh = with_downstream(run, plan.chosen);
  std::vector<bool> changes(specs.size());
  for (const TaskRecord& record : run.tasks) {
    if (afresh[record.index]) changes[record.spec()] = true;
  }
  for (TaskRecord& record : run.tasks) {
    const TaskIndex task = record.spec();
    if (record.part_of && !record.place) continue;
    if (afresh[record.index]) {
      const auto child = plan.kept_calls.contains(record.index) ? record.child : std::nullopt;
      start_afresh(record, afresh[task] && is_made_at_run_time(specs[task]));
      record.child = child;
      context_.batch.save(record);
    } else if (record.instances > 0 && changes[task]) {
      sum_up_again(record);
    } else if (record.cursor_write == CursorWrite::HeldBack && record.outputs.contains("cursor")) {
      record.cursor_write = CursorWrite::Pending;
      context_.batch.save_cursor_write(record);
    }
    // The present file may have gained or lost the task's `allow_failure`.
    const bool is_allowed = record.is_listed() && is_failure_allowed(specs[task], record);
    if (std::exchange(record.is_allowed_failure, is_allowed) != is_allowed) context_.batch.save(record);
  }
}

void RunReopener::queue_again(StoredRun run) {
  RunRecord& record = run.record;
  if (record.has_started_round()) record.earlier_rounds.push_back({*record.started_at, record.ended_at.value()});
  record.state = RunState::Queued;
  record.ended_at.reset();
  record.halt.reset();
  record.certain_to_fail = false;
  record.has_own_limit = false;
  record.deadline.reset();
  record.reason.reset();
  record.cause.clear();
  context_.batch.save(record);
  runs_.add(std::move(run));
}

void RunReopener::carry_out(Reopening plan) {
  StoredRun& run = plan.run;
  const bool is_active = runs_.find(run.record.id) != nullptr;
  if (is_active) run.attempts = runs_.remove(run.record.id).attempts;
  for (const TaskIndex task : plan.without_files) context_.batch.save(run.tasks[task]);
  const DagEntry& dag = dags_.at(run.record.dag);
  if (run.definition != plan.own && dag.record.version && run.definition == dag.definition) {
    run.record.version = *dag.record.version;
  } else if (run.definition != plan.own && *run.definition != *plan.own) {
    run.record.version = context_.batch.add_version(run.definition);
  }
  reopen_tasks(plan);
  if (is_active) return runs_.add(std::move(run));
  // The tree that the run had may be gone, and a retry usually follows a deploy that mends it. If no task is left to
  // run, the run goes on saying where its tasks ran.
  run.record.callees.clear();
  if (is_any_chosen(plan.chosen)) dags_.give_present_tree(run);
  queue_again(std::move(run));
}

Answer<Reopening> RunReopener::plan_retry(StoredRun run, const RetryRequest& request,
                                          std::optional<TaskIndex> call) const {
  const RunRecord& record = run.record;
  const DagEntry& dag = dags_.at(record.dag);
  if (auto readable = check_file_is_valid(dag, record.id); !readable) return std::unexpected(readable.error());
  const DagPtr own = run.definition;
  const auto outdated = take_present_file(dag, since_, run);
  if (!outdated) return std::unexpected(outdated.error());
  const Dag& definition = *run.definition;
  auto chosen = call           ? only_task(run, run.tasks[*call].id)
                : request.from ? only_task(run, *request.from)
                               : unfinished_tasks(run, topological_order(definition, successors_of(definition)));
  if (!chosen) return std::unexpected(chosen.error());
  // With `--from`, the operator has asked for work to be repeated.
  if (const auto uncovered = request.from ? Answer<>() : check_not_covered(run, *chosen, "a retry"); !uncovered)
    return std::unexpected(uncovered.error());
  for (const TaskRecord& task : run.tasks) {
    if ((*outdated)[task.index]) (*chosen)[task.index] = true;
  }

  const bool ended_well = record.state == RunState::Success || record.state == RunState::Skipped;
  if (ended_well && !is_any_chosen(*chosen)) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("run {0} {1}; to run part of it again: dagward retry {0} --from TASK", record.id,
                              record.state == RunState::Success ? "succeeded" : "has nothing unfinished"));
  }
  Reopening plan{.own = own, .without_files = mark_lost_files(run, request.folder, *chosen)};
  auto remade = remake_files_if_asked(run, request, *chosen);
  if (!remade) return std::unexpected(remade.error());
  plan.remade = std::move(*remade);
  if (call || !request.from) plan.kept_calls = unchanged_calls(run, *own, *chosen, *outdated);
  plan.chosen = std::move(*chosen);
  plan.run = std::move(run);
  return plan;
}

Answer<std::vector<std::string>> RunReopener::retry(StoredRun run, const RetryRequest& request) {
  Answer<> ended = check_pods_have_ended(run, context_.now.wall);
  for (const auto& [id, relative] : request.relatives) {
    if (ended) ended = check_pods_have_ended(relative.run, context_.now.wall);
  }
  if (!ended) return std::unexpected(ended.error());
  auto plan = plan_retry(std::move(run), request);
  if (!plan) return std::unexpected(plan.error());
  std::vector<std::string> remade = plan->remade;
  Plans plans;
  plans.push_back(std::move(*plan));
  Answer<> planned = plan_children(plans, request);
  if (planned) planned = plan_callers(plans.front().run.record, plans, request);
  if (!planned) return std::unexpected(planned.error());
  for (Reopening& each : plans) carry_out(std::move(each));
  return remade;
}

Answer<> RunReopener::mark_success(StoredRun stored, const std::string& id, const std::string& actor, RunFolder folder,
                                   const Relatives& relatives) {
  const Run* active = runs_.find(stored.record.id);
  const bool is_active = active != nullptr;
  StoredRun run = is_active ? active->records() : std::move(stored);
  const auto index = find_task(run, id);
  if (!index) return std::unexpected(index.error());
  const auto reopened = kept_from_running(run, run.tasks[*index]);
  if (!reopened) return std::unexpected(reopened.error());
  const auto refuse_for_retry = [&](const std::string& why) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("{} cannot be marked: {}; use 'dagward retry {}'", in_quotes(id), why, run.record.id));
  };
  // A run that is still going keeps its definition anyway, so a mark changes nothing about that.
  const DagEntry& dag = dags_.at(run.record.dag);
  if (auto readable = check_file_is_valid(dag, run.record.id); !is_active && !readable) return readable;
  if (!is_active && dag.definition && has_more_to_do(*dag.definition, *run.definition))
    return refuse_for_retry("the file has gained a task or a need since the run, which a mark would leave out");
  const DagPtr own = run.definition;
  // An ended run goes on in the present tree, so it needs the file that has come with that tree.
  if (!is_active && is_any_chosen(*reopened) && run.record.tree != dags_.tree_of(dag)) {
    const auto outdated = take_present_file(dag, since_, run);
    if (!outdated) return std::unexpected(outdated.error());
    if (is_any_chosen(*outdated))
      return refuse_for_retry("the file has changed since the run, and some of the run's results no longer apply");
  }
  if (auto uncovered = is_active ? Answer<>() : check_not_covered(run, *reopened, "a mark", id); !uncovered)
    return uncovered;
  TasksToRerun with_files = *reopened;
  const std::vector<TaskIndex> without_files = mark_lost_files(run, folder, with_files);
  if (const auto lost = choose_to_remake_files(run, with_files); !lost.empty())
    return refuse_for_retry(
        fmt::format("the tasks after it need files of {} that the run's folder no longer has", some_of(lost)));

  Plans callers;
  if (auto planned = is_active ? Answer<>() : plan_callers(run.record, callers, {.relatives = relatives}); !planned)
    return planned;

  TaskRecord& task = run.tasks[*index];
  // Only a task that finished its work has said where its cursor belongs.
  const bool has_finished = task.reason == Reason::Expectation;
  task.cursor_write = has_finished && !task.cursor_name.empty() && task.outputs.contains("cursor")
                          ? std::optional(CursorWrite::Pending)
                          : std::nullopt;
  task.state = TaskState::Success;
  task.decisions.push_back({Decision::Kind::Mark, actor, context_.now.wall});
  task.reason.reset();
  task.cause.clear();
  task.retry_at.reset();
  task.waits_for.reset();
  task.wait_until.reset();
  context_.batch.save(task);
  if (task.part_of) sum_up_again(run.tasks[*task.part_of]);
  baselines_.restart(run.record, task.id, has_finished ? task.outputs : Variables());
  carry_out({.run = std::move(run), .own = own, .chosen = *reopened, .without_files = without_files});
  for (Reopening& caller : callers) carry_out(std::move(caller));
  return {};
}

}  // namespace dagward::engine
