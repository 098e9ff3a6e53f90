#include "engine/run/task_sequencer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/instances.hpp"
#include "dagward/model/invariant.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {

void TaskSequencer::close_task(Run& run, TaskIndex task, TaskState final_state, Unblocked& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  invariant(!has_ended(record.state), "a task ends once");
  record.state = final_state;
  record.retry_at.reset();
  if (std::exchange(record.wait_until, std::nullopt)) queue_.clear_timeout(run.key(task));
  if (std::exchange(record.waits_for, std::nullopt) == Wait::Approval) note_approval_state(run, task);
  if (final_state == TaskState::Failed && record.is_listed() && counts_as_failure(run.spec(task), record))
    context_.emit(TaskFailed{run.key(task)});
  if (!record.part_of) derive_from_final_state(run, task);
  task_cursors_.move_those_proven_by(run, task);
  context_.batch.save(record);
  if (record.part_of) {
    if (--run.groups.at(*record.part_of).open == 0) unblocked.push_back(*record.part_of);
    return;
  }
  if (record.instances > 0) context_.emit(WatchedValuesChanged{run.key(task), true});
  --run.open_tasks;
  for (const TaskIndex next : run.successors[task]) {
    if (--run.tasks[next].open_needs == 0) unblocked.push_back(next);
  }
}

void TaskSequencer::give_turn(Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked) {
  const ActiveTask& progress = run.tasks[task];
  if (has_ended(progress.record.state) || progress.attempt || progress.record.state == TaskState::Waiting) return;
  if (final_state) return close_task(run, task, *final_state, unblocked);
  if (!lacks_approval(run.spec(task), progress.record)) return queue_.make_ready(run, task);
  if (!ask_for_approval(run, task)) close_task(run, task, TaskState::Failed, unblocked);
}

void TaskSequencer::fan_out(Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked) {
  TaskRecord& record = run.tasks[task].record;
  if (record.instances > 0 && run.groups.at(task).open == 0)
    return close_task(run, task, sum_up_instances(run, task), unblocked);
  if (!final_state && !std::exchange(record.opened, true)) {
    const bool is_made_now = record.instances == 0 && is_made_at_run_time(run.spec(task));
    if (auto problem = is_made_now ? make_matrix(run, task) : std::nullopt) {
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

void TaskSequencer::take_up(Run& run) {
  for (TaskIndex task = 0; task < run.tasks.size(); ++task) resume_task(run, task);
  run.successors = successors_of(*run.definition);
  const std::vector<TaskIndex> order = topological_order(*run.definition, run.successors);
  Unblocked unblocked;
  for (const TaskIndex task : order) {
    // `mark` may have withdrawn a question, or have changed the state that a task's instances sum up to.
    note_approval_state(run, task);
    TaskRecord& record = run.tasks[task].record;
    if (!has_ended(record.state) && record.instances > 0 && run.groups.at(task).open == 0) {
      record.state = sum_up_instances(run, task);
      context_.batch.save(record);
    }
    if (has_ended(record.state)) {
      derive_from_needs(run, task);
      derive_from_final_state(run, task);
      continue;
    }
    ++run.open_tasks;
    for (const TaskIndex next : run.successors[task]) ++run.tasks[next].open_needs;
    if (run.tasks[task].open_needs == 0) unblocked.push_back(task);
  }
  task_cursors_.take_up(run, order);
  advance(run, std::move(unblocked));
}

void TaskSequencer::end_task(Run& run, TaskIndex task, TaskState final_state) {
  Unblocked unblocked;
  close_task(run, task, final_state, unblocked);
  advance(run, std::move(unblocked));
}

// Returns the reason if the matrix cannot be made.
std::optional<std::string> TaskSequencer::make_matrix(Run& run, TaskIndex task) {
  const std::size_t earlier_records = run.tasks.size();
  const auto instances = make_instances(run, task);
  if (!instances) return instances.error();
  const Task& spec = run.spec(task);
  const auto since = run.tasks[task].record.since.or_else([&] { return run.record.since; });
  std::vector<std::string> parts;
  for (const TaskIndex index : *instances) {
    TaskRecord& record = run.tasks[index].record;
    if (index >= earlier_records) record.since = since_.since_of(run.record, *run.definition, record, since);
    context_.batch.save(record);
    const std::string& part = parts.emplace_back(part_of_name(record.id));
    if (run.uses_cursors && spec.cursor && spec.cursor->changes_within)
      cursors_.watch_from_now(run.record.dag, spec.cursor->name + part);
  }
  baselines_.remember_parts(run.record, spec, std::move(parts));
  return std::nullopt;
}

// The task may have been running or waiting before this engine had its run, so its timers and counts are set again.
void TaskSequencer::resume_task(Run& run, TaskIndex task) {
  ActiveTask& active = run.tasks[task];
  if (active.attempt) {
    queue_.note_takeover(run, task);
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
    const bool has_had_no_turn = run.tasks[record.spec()].open_needs > 0;
    if (has_ended(record.state) || record.instances > 0 || has_had_no_turn || run.survives_halt(record.index)) continue;
    if (task.attempt) {
      context_.batch.effects().stops.push_back(task.attempt->key());
    } else {
      given_up.push_back(record.index);
    }
  }
  Unblocked unblocked;
  for (const TaskIndex task : given_up) give_up(run, task, unblocked);
  advance(run, std::move(unblocked));
}

}  // namespace dagward::engine
