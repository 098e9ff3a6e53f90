#include "engine/retry/reopen.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/instances.hpp"
#include "dagward/model/text.hpp"
#include "engine/retry/covered_work.hpp"
#include "engine/retry/lost_files.hpp"
#include "engine/retry/present_file.hpp"

namespace dagward::engine {
namespace {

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

}  // namespace

Answer<> RunReopener::check_not_covered(const StoredRun& run, const TasksToRerun& chosen, std::string_view command,
                                        const std::string& from) const {
  const auto covered = find_covered_task(run, chosen, cursors_, since_, runs_);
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

void RunReopener::reopen_tasks(StoredRun& run, const std::vector<TaskIndex>& order, TasksToRerun afresh) {
  const std::vector<Task>& specs = run.definition->tasks;
  std::vector<bool> changes(specs.size());
  for (const TaskRecord& record : run.tasks) {
    if (afresh[record.index]) changes[record.spec()] = true;
  }
  for (const TaskIndex task : order) {
    // A task downstream of a change was judged, or ran, on the earlier result, so it runs again. That includes
    // clean-ups.
    if (std::ranges::any_of(specs[task].needs, [&](TaskIndex need) { return changes[need]; }))
      changes[task] = afresh[task] = true;
  }
  for (TaskRecord& record : run.tasks) {
    const TaskIndex task = record.spec();
    if (record.part_of && !record.place) continue;
    if (afresh[task] || afresh[record.index]) {
      start_afresh(record, afresh[task] && is_made_at_run_time(specs[task]));
      context_.batch.save(record);
    } else if (record.instances > 0 && changes[task]) {
      sum_up_again(record);
    } else if (record.cursor_write == CursorWrite::HeldBack && record.outputs.contains("cursor")) {
      record.cursor_write = CursorWrite::Pending;
      context_.batch.save_cursor_write(record);
    }
  }
}

void RunReopener::queue_again(StoredRun run) {
  RunRecord& record = run.record;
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

Answer<std::vector<std::string>> RunReopener::retry(StoredRun run, const RetryRequest& request) {
  RunRecord& record = run.record;
  const DagEntry& dag = dags_.at(record.dag);
  if (auto readable = check_file_is_valid(dag, record.id); !readable) return std::unexpected(readable.error());
  const DagPtr own = run.definition;
  const auto outdated = take_present_file(dag, since_, run);
  if (!outdated) return std::unexpected(outdated.error());
  const Dag& definition = *run.definition;
  const std::vector<TaskIndex> order = topological_order(definition, successors_of(definition));
  auto reopened = request.from ? only_task(run, *request.from) : unfinished_tasks(run, order);
  if (!reopened) return std::unexpected(reopened.error());
  // With `--from`, the operator has asked for work to be repeated.
  if (const auto uncovered = request.from ? Answer<>() : check_not_covered(run, *reopened, "a retry"); !uncovered)
    return std::unexpected(uncovered.error());
  for (const TaskRecord& task : run.tasks) {
    if ((*outdated)[task.index]) (*reopened)[task.index] = true;
  }

  const bool ended_well = record.state == RunState::Success || record.state == RunState::Skipped;
  if (ended_well && std::ranges::find(*reopened, true) == reopened->end()) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("run {0} {1}; to run part of it again: dagward retry {0} --from TASK", record.id,
                              record.state == RunState::Success ? "succeeded" : "has nothing unfinished"));
  }
  const std::vector<TaskIndex> without_files = mark_lost_files(run, request.folder, *reopened);
  auto remade = remake_files_if_asked(run, request, *reopened);
  if (!remade) return remade;
  for (const TaskIndex task : without_files) context_.batch.save(run.tasks[task]);

  if (dag.record.version && run.definition == dag.definition) {
    record.version = *dag.record.version;
  } else if (definition != *own) {
    record.version = context_.batch.add_version(run.definition);
  }
  reopen_tasks(run, order, *reopened);
  queue_again(std::move(run));
  return remade;
}

Answer<> RunReopener::mark_success(StoredRun stored, const std::string& id, RunFolder folder) {
  const Run* active = runs_.find(stored.record.id);
  const bool is_active = active != nullptr;
  StoredRun run = is_active ? active->records() : std::move(stored);
  const auto index = find_task(run, id);
  if (!index) return std::unexpected(index.error());
  const std::vector<TaskIndex> order = topological_order(*run.definition, successors_of(*run.definition));
  const auto reopened = kept_from_running(run, run.tasks[*index], order);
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
  if (auto uncovered = is_active ? Answer<>() : check_not_covered(run, *reopened, "a mark", id); !uncovered)
    return uncovered;
  TasksToRerun with_files = *reopened;
  const std::vector<TaskIndex> without_files = mark_lost_files(run, folder, with_files);
  if (const auto lost = choose_to_remake_files(run, with_files); !lost.empty())
    return refuse_for_retry(
        fmt::format("the tasks after it need files of {} that the run's folder no longer has", some_of(lost)));

  if (is_active) run = runs_.remove(run.record.id);
  for (const TaskIndex each : without_files) {
    run.tasks[each].left_files = LeftFiles::Lost;
    context_.batch.save(run.tasks[each]);
  }

  TaskRecord& task = run.tasks[*index];
  // Only a task that finished its work has said where its cursor belongs.
  const bool has_finished = task.reason == Reason::Expectation;
  task.cursor_write = has_finished && !task.cursor_name.empty() && task.outputs.contains("cursor")
                          ? std::optional(CursorWrite::Pending)
                          : std::nullopt;
  task.state = TaskState::Success;
  task.reason.reset();
  task.cause.clear();
  task.retry_at.reset();
  task.waits_for.reset();
  task.wait_until.reset();
  context_.batch.save(task);
  if (task.part_of) sum_up_again(run.tasks[*task.part_of]);
  baselines_.restart(run.record, task.id, has_finished ? task.outputs : Variables());
  reopen_tasks(run, order, *reopened);
  if (is_active) {
    runs_.add(std::move(run));
  } else {
    queue_again(std::move(run));
  }
  return {};
}

}  // namespace dagward::engine
