#pragma once

#include <unordered_map>

#include "engine/catalog/dag_registry.hpp"
#include "engine/run/attempt_tracker.hpp"

namespace dagward::engine {

/// The runs of one DAG that have not ended.
struct DagRuns {
  std::deque<RunId> queued;  ///< They are in the order in which they will start.
  /// The queued runs that wait for the DAG's upstreams instead, each with the end of its interval.
  std::set<std::pair<Time, RunId>> waiting;
  /// The queued runs that a retry has reopened, and whose callers' tasks have not had their turns yet.
  std::set<RunId> uncalled;
  std::set<RunId> running;
  std::map<BackfillId, std::set<RunId>> of_backfill;
  int with_own_limit = 0;  ///< How many running runs count against their backfill's `--parallel` instead.
  int with_cursors = 0;    ///< How many running runs read and write the DAG's cursors.

  /// Returns every one of the runs: first those that run, and then the queue in its order.
  [[nodiscard]] std::vector<RunId> all() const;
  /// How many runs count against `max_active_runs`.
  [[nodiscard]] std::int64_t counted() const { return std::ssize(running) - with_own_limit; }
};

/// Owns the runs that are queued or running, and is the only way to change one. Other parts of the engine only read
/// them.
///
/// No call removes a run by surprise. A run whose last task has ended stays here until the engine handles its
/// `RunEnded` event by calling `close`.
class ActiveRuns {
 public:
  ActiveRuns(Context& context, const DagRegistry& dags, CursorStore& cursors, TaskBaselines& baselines,
             SinceTracker& since);

  /// Takes in the unfinished runs that an earlier engine left.
  void take_over(std::vector<StoredRun> runs, bool has_rebooted);
  /// Takes in a run whose records are saved, and derives all that they imply. A queued run goes last in its DAG's
  /// queue.
  void add(StoredRun stored);
  /// Takes a run out as it is, so that its records can be changed and added again.
  StoredRun remove(RunId id);
  void move_to_front(RunId id);
  /// Takes a queued run out of its DAG's queue, to wait for the upstreams for as long as the DAG's `timeout`.
  void hold(RunId id);
  /// Puts a run that was held last in its DAG's queue.
  void release(RunId id);
  /// Starts a queued run, and fixes its `DAGWARD_SINCE` if this is its first start.
  void start(RunId id);
  void halt(RunId id, Halt halt);
  Answer<> answer(RunId id, const std::string& task, bool approves, const std::string& actor);
  /// Makes a queued run the child of a task that waits for a call, and lets the run start. It is safe to repeat.
  void call(TaskKey task, RunId child);
  void end_call(TaskKey task, CallResult result) {
    sequencer_.end_call(runs_.at(task.run), task.task, std::move(result));
  }

  /// Removes a run whose tasks have all ended, and gives it with its final state.
  StoredRun close(RunId id);
  /// Fails a run at once, and stores nothing that its tasks have reported. The driver ends any attempts that still run.
  StoredRun abandon(RunId id, Reason reason, const std::string& cause);

  /// A report or an outcome that is not of a live attempt changes nothing.
  void take_report(const Report& report);
  void take_placement(const Placement& placement);
  void take_outcome(const Outcome& outcome);
  /// Acts on one timeout or retry that is due, and tells whether there was one.
  bool act_on_due_timer();
  void start_ready_tasks();
  /// Gives the ready tasks the turns that they have in another engine. Those that are not ready here are passed over.
  void copy_order(const std::vector<WaitingTask>& order);

  void set_task_limit(const std::string& dag, int limit) { queue_.set_limit(dag, limit); }
  void rename(const DagRenamed& rename);
  void set_certain_to_fail(RunId id, bool is_certain);
  /// Notes that the live attempt's progress has not risen for too long.
  void note_standstill(TaskKey task);
  /// Detaches a run from its slot, so that the slot can run again. It is for runs, active or ended, that were made
  /// while the clock was ahead.
  void release_slot(RunRecord stored);

  [[nodiscard]] const std::map<RunId, Run>& all() const { return runs_; }
  [[nodiscard]] const Run& at(RunId id) const { return runs_.at(id); }
  /// Returns the active run with this id, or null once the run has ended.
  [[nodiscard]] const Run* find(RunId id) const;
  /// Returns the active run whose task waits for this run, or null.
  [[nodiscard]] const Run* caller_of(const RunRecord& run) const;
  /// Whether the run is queued, and may not start before its caller's task has its turn.
  [[nodiscard]] bool is_uncalled(const RunRecord& run) const {
    return run.state == RunState::Queued && run.parent && caller_of(run) == nullptr;
  }
  [[nodiscard]] const DagRuns& of_dag(const std::string& dag) const;
  [[nodiscard]] const std::set<RunId>& of_backfill(const BackfillRecord& backfill) const;
  [[nodiscard]] std::vector<LiveAttempt> live_attempts() const;
  [[nodiscard]] const Dispatcher& dispatcher() const { return queue_.dispatcher(); }
  [[nodiscard]] std::optional<SteadyTime> next_due() const { return earliest({queue_.next_due(), deadlines_.next()}); }

 private:
  void enqueue(const RunRecord& run);
  void dequeue(const RunRecord& run);
  void activate(Run& run);
  void begin(Run& run);
  void finish(StoredRun& run);
  [[nodiscard]] Run* run_of_live_attempt(AttemptKey key);

  Context& context_;
  const DagRegistry& dags_;
  SinceTracker& since_;
  TaskQueue queue_;
  TaskCursors cursors_;
  TaskSequencer sequencer_;
  AttemptTracker attempts_;
  std::map<RunId, Run> runs_;
  std::unordered_map<std::string, DagRuns> by_dag_;
  DueTimes<SteadyTime, RunId> deadlines_;
};

/// Recomputes the counts that the active runs keep up to date, and names each count that differs.
std::vector<std::string> recount(const ActiveRuns& runs, const DagRegistry& dags, const Limits& limits);

}  // namespace dagward::engine
