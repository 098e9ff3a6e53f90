#include "engine/graph/work_done.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace dagward::engine {
namespace {

/// Whether the test holds for one of the task's instances, or for the task itself if it has none.
bool any_member(const Run& run, TaskIndex task, const auto& test) {
  const auto group = run.groups.find(task);
  if (group == run.groups.end()) return test(run.tasks[task].record);
  return std::ranges::any_of(group->second.instances, [&](TaskIndex each) { return test(run.tasks[each].record); });
}

bool was_not_skipped(const TaskRecord& record) { return record.state != TaskState::Skipped; }

bool has_left_files(const TaskRecord& record) { return record.left_files == LeftFiles::Present; }

bool is_member_done(const Run& run, const TaskRecord& record) {
  if (record.state != TaskState::Skipped) return record.state == TaskState::Success;
  const Task& spec = run.spec(record.index);
  // A task that never had its turn was skipped by another, so only that other task's `allow_skip` can excuse it.
  if (!record.had_turn()) return run.tasks[record.spec()].follows_allowed_skip;
  const bool is_empty_matrix = spec.fans_out() && !record.part_of;
  return spec.allow_skip || is_empty_matrix;
}

/// Whether a run in which nothing has failed is `skipped` rather than a success.
bool has_done_nothing(const Run& run) {
  const auto size = static_cast<TaskIndex>(run.definition->tasks.size());
  const bool has_only_handlers =
      std::all_of(run.tasks.begin(), run.tasks.begin() + size, std::mem_fn(&ActiveTask::follows_handler));
  const auto counts = [&](TaskIndex task) { return has_only_handlers || !run.tasks[task].follows_handler; };
  bool some_task_ran = false;
  bool last_task_is_done = false;
  for (TaskIndex task = 0; task < size; ++task) {
    if (!counts(task)) continue;
    // An allowed failure counts as having run, since the author has asked that it not hold the run back.
    const bool ran = any_member(run, task, was_not_skipped);
    some_task_ran = some_task_ran || ran;
    if (std::ranges::none_of(run.successors[task], counts))
      last_task_is_done = last_task_is_done || ran || run.tasks[task].done;
  }
  return !some_task_ran || !last_task_is_done;
}

}  // namespace

void derive_from_needs(Run& run, TaskIndex task) {
  ActiveTask& progress = run.tasks[task];
  bool has_allowed_skip = false;
  bool has_other_skip = false;
  progress.follows_handler = is_handler(run.spec(task));
  for (const TaskIndex index : run.spec(task).needs) {
    const ActiveTask& need = run.tasks[index];
    const bool failed = counts_as_failure(run.spec(index), need.record);
    progress.follows_failure = progress.follows_failure || failed || need.follows_failure;
    progress.follows_cancel = progress.follows_cancel || need.record.state == TaskState::Cancelled;
    progress.follows_handler = progress.follows_handler || need.follows_handler;
    progress.follows_files = progress.follows_files || need.passes_files;
    if (need.record.state == TaskState::Skipped) (need.is_allowed_skip ? has_allowed_skip : has_other_skip) = true;
  }
  progress.follows_allowed_skip = has_allowed_skip && !has_other_skip;
}

void derive_from_final_state(Run& run, TaskIndex task) {
  ActiveTask& progress = run.tasks[task];
  const Task& spec = run.spec(task);
  progress.unneeded = progress.record.state == TaskState::Skipped && !progress.record.had_turn() &&
                      (spec.when == When::Failure ||
                       std::ranges::any_of(spec.needs, [&](TaskIndex need) { return run.tasks[need].unneeded; }));
  progress.done = !any_member(run, task, [&](const TaskRecord& each) { return !is_member_done(run, each); });
  // If some instances did work, a task that is skipped because of the others leaves that work unloaded.
  progress.is_allowed_skip = progress.done && !any_member(run, task, was_not_skipped);

  const bool saw_folder = any_member(run, task, [](const TaskRecord& each) { return each.left_files.has_value(); });
  progress.passes_files = saw_folder ? any_member(run, task, has_left_files) : progress.follows_files;
}

bool counts_as_failure(const Task& spec, const TaskRecord& record) {
  if (record.state == TaskState::Failed) return !spec.allow_failure || record.reason == Reason::RunTimeout;
  return record.state == TaskState::UpstreamFailed;
}

bool is_handler(const Task& spec) { return spec.when == When::Always || spec.when == When::Failure; }

bool is_cleanup(const Run& run, TaskIndex task) {
  return is_handler(run.spec(task)) || run.tasks[run.tasks[task].record.spec()].follows_failure;
}

bool is_done(const Run& run, TaskIndex task) {
  const ActiveTask& progress = run.tasks[task];
  return progress.record.part_of ? is_member_done(run, progress.record) : progress.done;
}

bool is_proven(const Run& run, TaskIndex task) {
  const ActiveTask& whole = run.tasks[run.tasks[task].record.spec()];
  return whole.unneeded || (is_done(run, task) && whole.unproven_successors == 0);
}

void note_proven_successor(Run& run, TaskIndex task, TaskIndex successor) {
  const ActiveTask& below = run.tasks[successor];
  if (below.unneeded) return;
  ActiveTask& above = run.tasks[task];
  above.leads_to_own_skip = above.leads_to_own_skip || below.leads_to_own_skip;
  above.leads_to_caused_skip = above.leads_to_caused_skip || below.leads_to_caused_skip;
  if (below.is_allowed_skip) (below.record.had_turn() ? above.leads_to_own_skip : above.leads_to_caused_skip) = true;
}

bool was_left_unloaded(const Run& run, TaskIndex task) {
  const TaskRecord& record = run.tasks[task].record;
  const ActiveTask& whole = run.tasks[record.spec()];
  return record.state == TaskState::Success && whole.leads_to_caused_skip && !whole.leads_to_own_skip;
}

std::optional<TaskState> state_without_running(const Run& run, TaskIndex task) {
  bool failed = false;
  bool skipped = false;
  const bool cancelled = run.tasks[task].follows_cancel;
  const Task& spec = run.spec(task);
  for (const TaskIndex need : spec.needs) {
    const TaskRecord& record = run.tasks[need].record;
    failed = failed || counts_as_failure(run.spec(need), record);
    skipped = skipped || record.state == TaskState::Skipped;
  }
  if (spec.when == When::Failure && !failed) return cancelled ? TaskState::Cancelled : TaskState::Skipped;
  if (spec.when == When::Success || spec.when == When::NoFailure) {
    if (failed) return TaskState::UpstreamFailed;
    if (cancelled) return TaskState::Cancelled;
    if (skipped && spec.when == When::Success) return TaskState::Skipped;
  }
  if (run.is_halted(task)) return TaskState::Cancelled;
  return std::nullopt;
}

RunRecord final_record(const Run& run) {
  RunRecord record = run.record;
  const TaskRecord* first_failure = nullptr;
  bool cut_short = false;
  for (const ActiveTask& task : run.tasks) {
    const TaskRecord& each = task.record;
    if (!each.is_listed()) continue;
    cut_short = cut_short || each.state == TaskState::Cancelled;
    if (!counts_as_failure(run.spec(each.index), each)) continue;
    if (first_failure == nullptr || (!first_failure->reason && each.reason)) first_failure = &each;
  }
  if (first_failure != nullptr) {
    record.state = RunState::Failed;
    record.reason = first_failure->reason;
    record.cause = fmt::format("{}: {}", first_failure->id, first_failure->cause);
  } else if (record.halt == Halt::Timeout && cut_short) {
    record.state = RunState::Failed;
    record.reason = Reason::RunTimeout;
    record.cause = run_timeout_cause(*run.definition);
  } else if (cut_short || record.halt >= Halt::Cancel) {
    record.state = RunState::Cancelled;
  } else {
    record.state = has_done_nothing(run) ? RunState::Skipped : RunState::Success;
  }
  return record;
}

}  // namespace dagward::engine
