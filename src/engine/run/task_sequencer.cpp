#include "engine/run/task_sequencer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/definition/instances.hpp"
#include "dagward/model/invariant.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {

void TaskSequencer::close_task(Run& run, TaskIndex task, TaskState final_state, Unblocked& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  invariant(!has_ended(record.state), "a task ends once");
  record.state = final_state;
  record.is_allowed_failure = record.is_listed() && is_failure_allowed(run.spec(task), record);
  record.retry_at.reset();
  if (std::exchange(record.wait_until, std::nullopt)) queue_.clear_timeout(run.key(task));
  if (std::exchange(record.waits_for, std::nullopt) == Wait::Approval) note_approval_state(run, task);
  if (final_state == TaskState::Failed && record.is_listed() && counts_as_failure(run.spec(task), record))
    context_.emit(TaskFailed{run.key(task)});
  // A retry may have queued the task's child again, and the task has now ended without calling it.
  if (record.child) context_.emit(CallChanged{run.key(task)});
  derive_from_final_state(run, task);
  task_cursors_.move_those_proven_by(run, task);
  context_.batch.save(record);
  if (record.part_of) {
    if (--run.groups.at(*record.part_of).open == 0) unblocked.push_back(*record.part_of);
    for (const TaskIndex follower : run.followers_of(*record.part_of)) {
      const InstanceGroup& group = run.groups.at(follower);
      if (group.other_needs) unblocked.push_back(group.instances.at(*record.place));
    }
    return;
  }
  if (record.instances > 0) context_.emit(WatchedValuesChanged{run.key(task), true});
  --run.open_tasks;
  for (const TaskIndex next : run.successors[task]) {
    if (run.spec(next).each != task) --run.tasks[next].open_needs;
    if (run.tasks[next].open_needs == 0) unblocked.push_back(next);
  }
}

void TaskSequencer::give_turn(Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked) {
  ActiveTask& progress = run.tasks[task];
  if (has_ended(progress.record.state) || progress.attempt || progress.record.state == TaskState::Waiting) return;
  if (final_state) return close_task(run, task, *final_state, unblocked);
  if (is_join(run.spec(task))) {
    progress.record.opened = true;
    return close_task(run, task, TaskState::Success, unblocked);
  }
  if (!lacks_approval(run.spec(task), progress.record)) return queue_.make_ready(run, task);
  if (!ask_for_approval(run, task)) close_task(run, task, TaskState::Failed, unblocked);
}

void TaskSequencer::follow_instance(Run& run, TaskIndex instance, Unblocked& unblocked) {
  if (has_ended(run.tasks[instance].record.state)) return;
  TaskRecord& whole = run.tasks[run.tasks[instance].record.spec()].record;
  derive_from_source(run, instance, *run.groups.at(whole.index).other_needs);
  const auto final_state = state_without_running(run, instance);
  if (!final_state && !std::exchange(whole.opened, true)) context_.batch.save(whole);
  give_turn(run, instance, final_state, unblocked);
}

// The task's other needs have ended. It comes here again when it gets its instances, when the last of them has ended,
// and when its source has.
void TaskSequencer::follow(Run& run, TaskIndex task, Unblocked& unblocked) {
  if (has_ended(run.tasks[task].record.state)) return;
  InstanceGroup* group = run.groups.contains(task) ? &run.groups.at(task) : nullptr;
  if (group != nullptr && !group->other_needs) {
    group->other_needs = from_other_needs(run, task);
    for (const TaskIndex instance : group->instances) {
      if (run.is_unblocked(instance)) follow_instance(run, instance, unblocked);
    }
  }
  if (!run.is_unblocked(task) || (group != nullptr && group->open > 0)) return;
  derive_from_needs(run, task);
  // Without instances there is nothing to run, whatever the task's `when` says.
  const TaskState final_state =
      group != nullptr ? sum_up_instances(run, task) : state_without_running(run, task).value_or(TaskState::Skipped);
  close_task(run, task, final_state, unblocked);
}

void TaskSequencer::fan_out(Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  if (record.instances > 0 && run.groups.at(task).open == 0)
    return close_task(run, task, sum_up_instances(run, task), unblocked);
  if (!final_state && !std::exchange(record.opened, true)) {
    const bool is_made_now = record.instances == 0 && is_made_at_run_time(run.spec(task));
    if (auto problem = is_made_now ? make_matrix(run, task, unblocked) : std::nullopt) {
      record.reason = Reason::StartError;
      record.cause = std::move(*problem);
      final_state = TaskState::Failed;
    }
    context_.batch.save(record);
  }
  if (record.instances == 0) return close_task(run, task, final_state.value_or(TaskState::Skipped), unblocked);
  for (const TaskIndex instance : run.groups.at(task).instances) give_turn(run, instance, final_state, unblocked);
}

void TaskSequencer::advance(Run& run, Unblocked unblocked) {
  while (!unblocked.empty()) {
    const TaskIndex task = unblocked.back();
    unblocked.pop_back();
    if (run.spec(task).each) {
      run.tasks[task].record.part_of ? follow_instance(run, task, unblocked) : follow(run, task, unblocked);
      continue;
    }
    derive_from_needs(run, task);
    const auto final_state = state_without_running(run, task);
    if (run.spec(task).fans_out()) {
      fan_out(run, task, final_state, unblocked);
    } else {
      give_turn(run, task, final_state, unblocked);
    }
  }
  if (run.open_tasks == 0) context_.emit(RunEnded{run.record.id});
}

void TaskSequencer::give_up(Run& run, TaskIndex task, Unblocked& unblocked) {
  queue_.withdraw(run, task);
  TaskRecord& record = run.tasks[task].record;
  const bool asks = record.waits_for == Wait::Approval;
  const bool fails = run.record.halt == Halt::Timeout && (asks || record.has_run());
  const std::string last = asks ? "nobody had answered" : "the last attempt: " + record.cause;
  record.reason = fails ? std::optional(Reason::RunTimeout) : std::nullopt;
  record.cause = fails ? fmt::format("{}; {}", run_timeout_cause(*run.definition), last) : "";
  close_task(run, task, fails ? TaskState::Failed : TaskState::Cancelled, unblocked);
}

// The task's needs have been taken up, and all but the source of its `each` have ended.
void TaskSequencer::take_up_ended(Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  const bool is_follower = run.spec(task).each.has_value();
  if (run.is_unblocked(task)) derive_from_needs(run, task);
  if (record.instances > 0) {
    const InstanceGroup& group = run.groups.at(task);
    const Precedents other_needs = from_other_needs(run, task);
    for (const TaskIndex instance : group.instances) {
      if (!has_ended(run.tasks[instance].record.state)) continue;
      if (is_follower) derive_from_source(run, instance, other_needs);
      derive_from_final_state(run, instance);
    }
    // `mark` may have changed the state that the instances sum up to.
    if (!has_ended(record.state) && group.open == 0 && run.is_unblocked(task)) {
      record.state = sum_up_instances(run, task);
      context_.batch.save(record);
    }
  }
  if (has_ended(record.state)) derive_from_final_state(run, task);
}

void TaskSequencer::take_up(Run& run) {
  for (TaskIndex task = 0; task < run.tasks.size(); ++task) resume_task(run, task);
  run.successors = successors_of(*run.definition);
  const std::vector<TaskIndex> order = topological_order(*run.definition, run.successors);
  Unblocked unblocked;
  for (const TaskIndex task : order) {
    // `mark` may have withdrawn a question.
    note_approval_state(run, task);
    const ActiveTask& active = run.tasks[task];
    // A retry has taken a follower's instances away, and has left its source as it was.
    if (const auto source = run.spec(task).each; source && run.groups.contains(*source) && !run.groups.contains(task))
      make_follower(run, task);
    if (active.open_needs == 0 || has_ended(active.record.state)) take_up_ended(run, task);
    if (has_ended(active.record.state)) continue;
    ++run.open_tasks;
    for (const TaskIndex next : run.successors[task])
      run.tasks[next].open_needs += run.spec(next).each != task ? 1U : 0U;
    if (active.open_needs == 0) unblocked.push_back(task);
  }
  task_cursors_.take_up(run, order);
  advance(run, std::move(unblocked));
}

void TaskSequencer::end_task(Run& run, TaskIndex task, TaskState final_state) {
  Unblocked unblocked;
  close_task(run, task, final_state, unblocked);
  advance(run, std::move(unblocked));
}

// The task may have been running or waiting before this engine had its run, so its timers and counts are set again.
void TaskSequencer::resume_task(Run& run, TaskIndex task) {
  ActiveTask& active = run.tasks[task];
  const bool calls = active.record.waits_for == Wait::Call;
  if (active.attempt || calls) queue_.note_takeover(run, task);
  if (calls) context_.emit(CallChanged{run.key(task)});
  if (active.attempt) {
    active.began = context_.now.steady - std::max(context_.now.wall - active.attempt->started_at, Duration());
    context_.emit(AttemptProgressed{run.key(task)});
  }
  queue_.set_timers(run, task);
  if (active.record.waits_for == Wait::Approval) note_approval_state(run, task);
}

void TaskSequencer::halt(Run& run) {
  std::vector<TaskIndex> given_up;
  for (const ActiveTask& task : run.tasks) {
    const TaskRecord& record = task.record;
    if (has_ended(record.state) || record.instances > 0) continue;
    if (!run.is_unblocked(record.index) || run.survives_halt(record.index)) continue;
    if (task.attempt) {
      context_.batch.effects().stops.push_back(task.attempt->key());
    } else if (record.waits_for == Wait::Call) {
      context_.emit(CallChanged{run.key(record.index)});
    } else {
      given_up.push_back(record.index);
    }
  }
  Unblocked unblocked;
  for (const TaskIndex task : given_up) give_up(run, task, unblocked);
  advance(run, std::move(unblocked));
}

}  // namespace dagward::engine
