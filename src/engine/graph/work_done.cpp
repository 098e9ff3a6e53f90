#include "engine/graph/work_done.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "dagward/model/definition/instances.hpp"

namespace dagward::engine {
namespace {

/// Whether the test holds for one of the task's instances, or for the task itself if it has none.
bool any_member(const Run& run, TaskIndex task, const auto& test) {
  const auto group = run.groups.find(task);
  if (group == run.groups.end()) return test(run.tasks[task]);
  return std::ranges::any_of(group->second.instances, [&](TaskIndex each) { return test(run.tasks[each]); });
}

bool all_members(const Run& run, TaskIndex task, const auto& test) { return !any_member(run, task, std::not_fn(test)); }

bool was_skipped(const ActiveTask& task) { return task.record.state == TaskState::Skipped; }

bool has_left_files(const ActiveTask& task) { return task.record.left_files == LeftFiles::Present; }

bool is_member_done(const Run& run, const TaskRecord& record) {
  // A call that has succeeded has a cause if its child left some work undone.
  if (record.state == TaskState::Success) return !record.child || record.cause.empty();
  if (record.state != TaskState::Skipped) return false;
  const Task& spec = run.spec(record.index);
  // A task that never had its turn was skipped by another, so only that other task's `allow_skip` can excuse it.
  const Precedents& follows = run.follows(record.index);
  if (!record.had_turn()) return follows.allowed_skip && !follows.other_skip;
  const bool is_empty_matrix = spec.fans_out() && !record.part_of;
  return spec.allow_skip || is_empty_matrix;
}

void add_need(const Run& run, TaskIndex index, Precedents& to) {
  const ActiveTask& need = run.tasks[index];
  const Precedents& above = run.follows(index);
  const bool failed = counts_as_failure(run.spec(index), need.record);
  to.failed_need = to.failed_need || failed;
  to.failure = to.failure || failed || above.failure;
  to.cancel = to.cancel || need.record.state == TaskState::Cancelled;
  if (was_skipped(need)) (need.is_allowed_skip ? to.allowed_skip : to.other_skip) = true;
  to.unneeded = to.unneeded || need.unneeded;
  to.handler = to.handler || above.handler;
  to.files = to.files || need.passes_files;
  to.work = to.work || need.has_worked;
}

void derive_for_member(Run& run, TaskIndex task) {
  ActiveTask& member = run.tasks[task];
  const Task& spec = run.spec(task);
  const Precedents& follows = run.follows(task);
  const bool skipped = was_skipped(member);
  member.unneeded = skipped && !member.record.had_turn() && (spec.when == When::Failure || follows.unneeded);
  member.done = is_member_done(run, member.record);
  member.is_allowed_skip = member.done && skipped;
  // An allowed failure counts as work, since the author has asked that it not hold the run back.
  member.has_worked = skipped ? member.done : !is_join(spec) || follows.work;
  member.passes_files = member.record.left_files ? has_left_files(member) : follows.files;
}

void derive_for_group(Run& run, TaskIndex task) {
  ActiveTask& whole = run.tasks[task];
  whole.unneeded = all_members(run, task, std::mem_fn(&ActiveTask::unneeded));
  whole.done =
      all_members(run, task, [&](const ActiveTask& each) { return each.done || (each.unneeded && !whole.unneeded); });
  // If some instances did work, a task that is skipped because of the others leaves that work unloaded.
  whole.is_allowed_skip = all_members(run, task, std::mem_fn(&ActiveTask::is_allowed_skip));
  // With `needs`, one skipped item would skip all of a follower, so the other items must not hide it here either.
  whole.has_worked = run.spec(task).each ? all_members(run, task, std::mem_fn(&ActiveTask::has_worked))
                                         : whole.done || !all_members(run, task, was_skipped);
  const bool saw_folder =
      any_member(run, task, [](const ActiveTask& each) { return each.record.left_files.has_value(); });
  whole.passes_files = saw_folder ? any_member(run, task, has_left_files) : whole.precedents.files;
}

/// Returns the skips downstream of a task or an instance. An instance also has those downstream of its whole task.
SkipsBelow skips_below(const Run& run, TaskIndex task) {
  SkipsBelow skips = run.tasks[task].skips_below;
  add_skips(skips, run.tasks[run.tasks[task].record.spec()].skips_below);
  return skips;
}

SkipsBelow skips_at_or_below(const Run& run, TaskIndex task) {
  const ActiveTask& active = run.tasks[task];
  if (active.unneeded) return {};
  SkipsBelow skips = skips_below(run, task);
  if (active.is_allowed_skip) (active.record.had_turn() ? skips.own : skips.caused) = true;
  return skips;
}

/// Whether a run in which nothing has failed is `skipped` rather than a success.
bool has_done_nothing(const Run& run) {
  const auto size = static_cast<TaskIndex>(run.definition->tasks.size());
  const bool has_only_handlers = std::all_of(run.tasks.begin(), run.tasks.begin() + size,
                                             [](const ActiveTask& task) { return task.precedents.handler; });
  const auto counts = [&](TaskIndex task) { return has_only_handlers || !run.follows(task).handler; };
  bool some_task_ran = false;
  bool last_task_is_done = false;
  for (TaskIndex task = 0; task < size; ++task) {
    if (!counts(task)) continue;
    some_task_ran = some_task_ran || (!is_join(run.spec(task)) && !all_members(run, task, was_skipped));
    if (std::ranges::none_of(run.successors[task], counts))
      last_task_is_done = last_task_is_done || run.tasks[task].has_worked;
  }
  return !some_task_ran || !last_task_is_done;
}

/// Names a task whose data the run has not loaded, although the run may be a success. The text is empty if there is
/// none.
std::string undone_work(const Run& run) {
  for (const ActiveTask& task : run.tasks) {
    const TaskRecord& record = task.record;
    if (record.is_listed() && !task.unneeded && (!task.done || was_left_unloaded(run, record.index)))
      return fmt::format("the work of {} was left undone", record.id);
  }
  return "";
}

}  // namespace

Precedents from_other_needs(const Run& run, TaskIndex task) {
  const Task& spec = run.spec(task);
  Precedents precedents{.handler = is_handler(spec)};
  for (const TaskIndex need : spec.needs) {
    if (need != spec.each) add_need(run, need, precedents);
  }
  return precedents;
}

void derive_from_needs(Run& run, TaskIndex task) {
  run.tasks[task].precedents = from_other_needs(run, task);
  if (const auto source = run.spec(task).each) add_need(run, *source, run.tasks[task].precedents);
}

void derive_from_source(Run& run, TaskIndex instance, Precedents other_needs) {
  add_need(run, run.source_of(instance), other_needs);
  run.tasks[instance].precedents = other_needs;
}

void derive_from_final_state(Run& run, TaskIndex task) {
  (run.tasks[task].record.instances > 0 ? derive_for_group : derive_for_member)(run, task);
}

bool counts_as_failure(const Task& spec, const TaskRecord& record) {
  if (record.state == TaskState::Failed) return !spec.allow_failure || record.reason == Reason::RunTimeout;
  return record.state == TaskState::UpstreamFailed;
}

bool is_failure_allowed(const Task& spec, const TaskRecord& record) {
  return record.state == TaskState::Failed && !counts_as_failure(spec, record);
}

bool is_handler(const Task& spec) { return spec.when == When::Always || spec.when == When::Failure; }

bool is_cleanup(const Run& run, TaskIndex task) { return is_handler(run.spec(task)) || run.follows(task).failure; }

bool is_all_below_proven(const Run& run, TaskIndex task) {
  const ActiveTask& active = run.tasks[task];
  return active.unproven_followers == 0 && run.tasks[active.record.spec()].unproven_successors == 0;
}

bool is_proven(const Run& run, TaskIndex task) {
  return run.tasks[task].unneeded || (run.tasks[task].done && is_all_below_proven(run, task));
}

SkipsBelow skips_passed_up(const Run& run, TaskIndex task) {
  const auto group = run.groups.find(task);
  if (group == run.groups.end() || (!run.spec(task).each && run.followers_of(task).empty()))
    return skips_at_or_below(run, task);
  // Along `each`, an item can be skipped while the others go on, so each instance counts like a task.
  SkipsBelow skips;
  for (const TaskIndex instance : group->second.instances) add_skips(skips, skips_at_or_below(run, instance));
  return skips;
}

bool was_left_unloaded(const Run& run, TaskIndex task) {
  const SkipsBelow skips = skips_below(run, task);
  return run.tasks[task].record.state == TaskState::Success && skips.caused && !skips.own;
}

std::optional<TaskState> state_without_running(const Run& run, TaskIndex task) {
  const Precedents& follows = run.follows(task);
  const When when = run.spec(task).when;
  if (when == When::Failure && !follows.failed_need) return follows.cancel ? TaskState::Cancelled : TaskState::Skipped;
  if (when == When::Success || when == When::NoFailure) {
    if (follows.failed_need) return TaskState::UpstreamFailed;
    if (follows.cancel) return TaskState::Cancelled;
    if ((follows.allowed_skip || follows.other_skip) && when == When::Success) return TaskState::Skipped;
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
    // The caller's cursors and `DAGWARD_SINCE` must stay wherever this run's own would.
    if (record.parent && record.state == RunState::Success) record.cause = undone_work(run);
  }
  return record;
}

}  // namespace dagward::engine
