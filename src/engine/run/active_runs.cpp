#include "engine/run/active_runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/invariant.hpp"
#include "engine/graph/instances.hpp"
#include "engine/graph/progress_rate.hpp"
#include "engine/graph/work_done.hpp"
#include "engine/run/launch.hpp"

namespace dagward::engine {
namespace {

/// Monotonic times mean nothing after a reboot, so the stored deadlines are set anew from their wall times.
void carry_over_reboot(Context& context, StoredRun& run) {
  const auto rebase = [&](Instant& due) { due = context.now + (due.wall - context.now.wall); };
  if (run.record.deadline) {
    rebase(*run.record.deadline);
    context.batch.save(run.record);
  }
  for (TaskRecord& task : run.tasks) {
    if (task.retry_at) rebase(*task.retry_at);
    if (task.wait_until) rebase(*task.wait_until);
    if (task.retry_at || task.wait_until) context.batch.save(task);
  }
}

}  // namespace

std::vector<RunId> DagRuns::all() const {
  std::vector<RunId> ids(running.begin(), running.end());
  ids.insert(ids.end(), queued.begin(), queued.end());
  ids.insert(ids.end(), uncalled.begin(), uncalled.end());
  for (const auto& [slot, id] : waiting) ids.push_back(id);
  return ids;
}

ActiveRuns::ActiveRuns(Context& context, const DagRegistry& dags, CursorStore& cursors, TaskBaselines& baselines,
                       SinceTracker& since)
    : context_(context),
      dags_(dags),
      since_(since),
      queue_(context),
      cursors_(context, cursors),
      sequencer_(context, queue_, cursors_, cursors, baselines, since),
      attempts_(context, queue_, cursors_, sequencer_, baselines) {}

void ActiveRuns::take_over(std::vector<StoredRun> runs, bool has_rebooted) {
  for (StoredRun& run : runs) {
    if (has_rebooted) carry_over_reboot(context_, run);
    add(std::move(run));
  }
  // The last daemon may have died between committing a halt and telling the workers.
  for (const auto& [id, run] : runs_) {
    for (const ActiveTask& task : run.tasks) {
      if (task.attempt && run.is_halted(task.record.index))
        context_.batch.effects().stops.push_back(task.attempt->key());
    }
  }
}

void ActiveRuns::add(StoredRun stored) {
  invariant(stored.tasks.size() >= stored.definition->tasks.size(), "a run has a record for each task");
  invariant(!runs_.contains(stored.record.id), "a run is active only once");
  Run& run = runs_[stored.record.id];
  run.record = std::move(stored.record);
  run.definition = std::move(stored.definition);
  run.callee_definitions = std::move(stored.callee_definitions);
  run.dag = &dags_.at(run.record.dag);
  run.uses_cursors = !loads_history(run.record) && has_cursors(*run.definition);
  for (; !stored.tasks.empty(); stored.tasks.pop_front())
    run.tasks.push_back({.record = std::move(stored.tasks.front())});
  for (AttemptRecord& attempt : stored.attempts) {
    auto& live = run.tasks[attempt.task].attempt;
    if (attempt.state == TaskState::Running) live = std::make_unique<AttemptRecord>(std::move(attempt));
  }
  gather_groups(run);
  run.has_files = std::ranges::any_of(run.tasks, [](const ActiveTask& task) {
    return task.record.state == TaskState::Success && task.record.left_files == LeftFiles::Present;
  });

  DagRuns& of_dag = by_dag_[run.record.dag];
  if (run.record.backfill) of_dag.of_backfill[*run.record.backfill].insert(run.record.id);
  context_.emit(DagChanged{run.record.dag});
  if (run.record.state == RunState::Queued) {
    enqueue(run.record);
  } else {
    activate(run);
  }
}

void ActiveRuns::enqueue(const RunRecord& run) {
  DagRuns& of_dag = by_dag_.at(run.dag);
  if (run.awaits_upstreams()) {
    of_dag.waiting.emplace(run.interval_end, run.id);
  } else if (is_uncalled(run)) {
    of_dag.uncalled.insert(run.id);
  } else {
    of_dag.queued.push_back(run.id);
  }
}

void ActiveRuns::dequeue(const RunRecord& run) {
  DagRuns& of_dag = by_dag_.at(run.dag);
  if (of_dag.waiting.erase({run.interval_end, run.id}) == 0 && of_dag.uncalled.erase(run.id) == 0)
    of_dag.queued.erase(std::ranges::find(of_dag.queued, run.id));
}

void ActiveRuns::hold(RunId id) {
  Run& run = runs_.at(id);
  dequeue(run.record);
  run.record.deadline = context_.now + run.definition->timeout;
  enqueue(run.record);
  context_.batch.save(run.record);
}

void ActiveRuns::release(RunId id) {
  RunRecord& record = runs_.at(id).record;
  dequeue(record);
  record.deadline.reset();
  enqueue(record);
  context_.batch.save(record);
  context_.emit(DagChanged{record.dag});
}

void ActiveRuns::activate(Run& run) {
  DagRuns& of_dag = by_dag_.at(run.record.dag);
  of_dag.running.insert(run.record.id);
  of_dag.with_cursors += run.uses_cursors ? 1 : 0;
  of_dag.with_own_limit += run.record.has_own_limit ? 1 : 0;
  if (run.record.deadline && !run.record.halt) deadlines_.set(run.record.id, run.record.deadline->steady);
  sequencer_.take_up(run);
}

StoredRun ActiveRuns::remove(RunId id) {
  Run run = std::move(runs_.extract(id).mapped());
  DagRuns& of_dag = by_dag_.at(run.record.dag);
  if (of_dag.running.erase(id) == 0) {
    dequeue(run.record);
  } else {
    of_dag.with_cursors -= run.uses_cursors ? 1 : 0;
    of_dag.with_own_limit -= run.record.has_own_limit ? 1 : 0;
  }
  if (const auto backfill = run.record.backfill) {
    of_dag.of_backfill.at(*backfill).erase(id);
    if (of_dag.of_backfill.at(*backfill).empty()) of_dag.of_backfill.erase(*backfill);
  }
  deadlines_.clear(id);
  context_.emit(DagChanged{run.record.dag});

  StoredRun stored{
      .record = run.record, .definition = run.definition, .callee_definitions = std::move(run.callee_definitions)};
  // Otherwise withdrawing one instance would release a sibling that has been withdrawn already.
  for (auto& [task, group] : run.groups) group.held.clear();
  for (ActiveTask& task : run.tasks) {
    const TaskIndex index = task.record.index;
    if (!has_ended(task.record.state)) queue_.withdraw(run, index);
    if (!task.attempt) continue;
    queue_.note_end(run, index);
    stored.attempts.push_back(std::move(*task.attempt));
  }
  for (; !run.tasks.empty(); run.tasks.pop_front()) stored.tasks.push_back(std::move(run.tasks.front().record));
  return stored;
}

void ActiveRuns::move_to_front(RunId id) {
  auto& queued = by_dag_.at(runs_.at(id).record.dag).queued;
  invariant(queued.back() == id, "only the newest run jumps the queue");
  queued.pop_back();
  queued.push_front(id);
}

void ActiveRuns::start(RunId id) {
  Run& run = runs_.at(id);
  RunRecord& record = run.record;
  if (!record.since) {
    // A run that was queued by Dagward 0.1, or whose DAG has lost its schedule since, has set no mark yet.
    if (moves_since(record, *run.definition)) since_.set_first_mark(*run.dag, record.interval_start);
    record.since = since_.since_of(record, *run.definition);
    for (ActiveTask& task : run.tasks) {
      task.record.since = since_.since_of(record, *run.definition, task.record);
      if (task.record.since) context_.batch.save(task.record);
    }
  }
  record.started_at = context_.now.wall;
  record.deadline = context_.now + run.definition->timeout;
  context_.batch.log(Notice::Level::Info,
                     fmt::format("run {} of {}: started ({})", id, record.dag, name_of(record.trigger)));
  begin(run);
}

void ActiveRuns::begin(Run& run) {
  invariant(run.record.state == RunState::Queued, "only a queued run starts");
  dequeue(run.record);
  run.record.state = RunState::Running;
  context_.batch.save(run.record);
  activate(run);
}

void ActiveRuns::halt(RunId id, Halt halt) {
  Run& run = runs_.at(id);
  if (run.record.state == RunState::Queued) {
    // Nothing has run, so there is nothing for a `when: always` task to clean up.
    run.record.halt = Halt::Force;
    return begin(run);
  }
  // A run whose last task has just ended only waits for its `RunEnded` to be handled.
  if ((run.record.halt && halt != Halt::Force) || run.open_tasks == 0) return;
  run.record.halt = halt;
  context_.batch.save(run.record);
  deadlines_.clear(id);
  sequencer_.halt(run);
}

Answer<> ActiveRuns::answer(RunId id, const std::string& task, bool approves, const std::string& actor) {
  return sequencer_.answer(runs_.at(id), task, approves, actor);
}

void ActiveRuns::call(TaskKey task, RunId child) {
  TaskRecord& record = runs_.at(task.run).tasks[task.task].record;
  if (std::exchange(record.child, child) != child) context_.batch.save(record);
  const RunRecord& called = runs_.at(child).record;
  if (by_dag_.at(called.dag).uncalled.erase(child) == 0) return;
  enqueue(called);
  context_.emit(DagChanged{called.dag});
}

StoredRun ActiveRuns::close(RunId id) {
  const Run& run = runs_.at(id);
  invariant(run.open_tasks == 0, "a run ends only with all its tasks");
  std::vector<EndedTask> tasks;
  tasks.reserve(run.tasks.size());
  for (const ActiveTask& task : run.tasks) {
    const TaskIndex index = task.record.index;
    tasks.push_back({&task.record, is_proven(run, index) && !was_left_unloaded(run, index)});
  }
  since_.advance_marks(run.record, *run.definition, tasks);
  RunRecord record = final_record(run);
  StoredRun ended = remove(id);
  ended.record = std::move(record);
  finish(ended);
  return ended;
}

StoredRun ActiveRuns::abandon(RunId id, Reason reason, const std::string& cause) {
  StoredRun stored = remove(id);
  for (AttemptRecord& attempt : stored.attempts) {
    attempt.state = TaskState::Failed;
    attempt.reason = Reason::Lost;
    attempt.cause = cause;
    attempt.ended_at = context_.now.wall;
    attempt.boot.clear();
    context_.batch.save(attempt);
    context_.emit(AttemptEnded{stored.record.dag,
                               stored.tasks[attempt.task].id,
                               {id, attempt.task},
                               attempt.state,
                               context_.now.wall - attempt.started_at});
  }
  for (TaskRecord& task : stored.tasks) {
    if (has_ended(task.state)) continue;
    const bool ran = task.state != TaskState::Pending;
    task.state = ran ? TaskState::Failed : TaskState::Cancelled;
    task.reason = ran ? std::optional(Reason::Lost) : std::nullopt;
    task.cause = ran ? cause : "";
    task.retry_at.reset();
    task.waits_for.reset();
    task.wait_until.reset();
    context_.batch.save(task);
  }
  stored.record.state = RunState::Failed;
  stored.record.reason = reason;
  stored.record.cause = cause;
  finish(stored);
  return stored;
}

// The run must have been removed, and its record must have its final state, reason and cause.
void ActiveRuns::finish(StoredRun& run) {
  RunRecord& record = run.record;
  cursors_.hold_back(run);
  record.ended_at = context_.now.wall;
  record.deadline.reset();
  const bool failed = record.state == RunState::Failed;
  context_.batch.log(failed ? Notice::Level::Error : Notice::Level::Info,
                     fmt::format("run {} of {}: {}{}{}", record.id, record.dag, name_of(record.state),
                                 failed ? ": " : "", record.cause));
  context_.batch.effects().tally.runs.emplace_back(record.dag, record.state);
  context_.batch.save(record);
}

Run* ActiveRuns::run_of_live_attempt(AttemptKey key) {
  const auto found = runs_.find(key.run);
  if (found == runs_.end() || key.task >= found->second.tasks.size()) return nullptr;
  const auto& attempt = found->second.tasks[key.task].attempt;
  return attempt && attempt->number == key.number ? &found->second : nullptr;
}

void ActiveRuns::take_report(const Report& report) {
  if (Run* run = run_of_live_attempt(report.key)) attempts_.take_report(*run, report);
}

void ActiveRuns::take_placement(const Placement& placement) {
  if (Run* run = run_of_live_attempt(placement.key)) attempts_.take_placement(*run, placement);
}

void ActiveRuns::take_outcome(const Outcome& outcome) {
  context_.batch.effects().settled.push_back(outcome.key);
  Run* run = run_of_live_attempt(outcome.key);
  if (run == nullptr) return;
  // The worker watches the run's deadline too, and may have noticed it before the engine.
  if (outcome.reason == Reason::RunTimeout) halt(outcome.key.run, Halt::Timeout);
  attempts_.take_outcome(*run, outcome);
}

// Timeouts come before retries, so that nothing starts that is already too late.
bool ActiveRuns::act_on_due_timer() {
  if (const auto waiting = queue_.take_due_timeout()) {
    sequencer_.time_out(runs_.at(waiting->run), waiting->task);
  } else if (const auto run = deadlines_.take_due(context_.now.steady)) {
    halt(*run, Halt::Timeout);
  } else if (const auto retried = queue_.take_due_retry()) {
    queue_.make_ready(runs_.at(retried->run), retried->task);
  } else {
    return false;
  }
  return true;
}

void ActiveRuns::start_ready_tasks() {
  while (const auto task = queue_.take_next()) attempts_.start(runs_.at(task->run), task->task);
}

void ActiveRuns::copy_order(const std::vector<WaitingTask>& order) {
  for (const WaitingTask& task : order) {
    if (const Run* run = find(task.run); run != nullptr && task.task < run->tasks.size()) queue_.put_last(*run, task);
  }
}

void ActiveRuns::rename(const DagRenamed& rename) {
  for (const RunId id : of_dag(rename.from).all()) {
    StoredRun run = remove(id);
    run.record.dag = rename.to;
    add(std::move(run));
  }
  // A callee's cursors have gone to the new id, and another DAG may take the old one.
  for (auto& [id, run] : runs_) {
    auto callee = run.record.callees.extract(rename.from);
    if (!callee) continue;
    callee.key() = rename.to;
    run.record.callees.insert(std::move(callee));
    context_.batch.save(run.record);
  }
}

void ActiveRuns::set_certain_to_fail(RunId id, bool is_certain) {
  RunRecord& record = runs_.at(id).record;
  if (std::exchange(record.certain_to_fail, is_certain) != is_certain) context_.batch.save(record);
}

void ActiveRuns::note_standstill(TaskKey task) {
  AttemptRecord& attempt = *runs_.at(task.run).tasks[task.task].attempt;
  engine::note_standstill(*attempt.pace);
  context_.batch.save(attempt);
}

void ActiveRuns::release_slot(RunRecord stored) {
  // The record of an active run may be newer here than in the store.
  stored.scheduled_by.reset();
  if (const auto active = runs_.find(stored.id); active != runs_.end()) {
    active->second.record.scheduled_by.reset();
    stored = active->second.record;
  }
  context_.batch.save(stored);
}

const Run* ActiveRuns::find(RunId id) const {
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : &found->second;
}

const Run* ActiveRuns::caller_of(const RunRecord& run) const {
  const Run* caller = run.parent ? find(*run.parent) : nullptr;
  if (caller == nullptr) return nullptr;
  const TaskRecord& task = caller->tasks.at(run.parent_task).record;
  return task.waits_for == Wait::Call && task.child == run.id ? caller : nullptr;
}

const DagRuns& ActiveRuns::of_dag(const std::string& dag) const {
  static const DagRuns none;
  const auto found = by_dag_.find(dag);
  return found == by_dag_.end() ? none : found->second;
}

const std::set<RunId>& ActiveRuns::of_backfill(const BackfillRecord& backfill) const {
  static const std::set<RunId> none;
  const auto& backfills = of_dag(backfill.dag).of_backfill;
  const auto found = backfills.find(backfill.id);
  return found == backfills.end() ? none : found->second;
}

std::vector<LiveAttempt> ActiveRuns::live_attempts() const {
  std::vector<LiveAttempt> live;
  for (const auto& [id, run] : runs_) {
    for (const ActiveTask& task : run.tasks) {
      if (!task.attempt) continue;
      const TaskIndex index = task.record.index;
      live.push_back({launch_of(run, index, context_, cursors_),
                      !run.is_halted(index) && task.attempt->boot == context_.batch.boot(), task.attempt->started_at,
                      task.attempt->pod});
    }
  }
  return live;
}

}  // namespace dagward::engine
