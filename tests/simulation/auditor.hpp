#pragma once

#include <functional>
#include <set>

#include "dagward/engine/engine.hpp"
#include "support/memory_store.hpp"

namespace dagward::test {

/// Throws if the claim does not hold.
void require(bool holds, const char* claim);

/// The first of the run's callers, or the run itself if nothing has called it.
RunId first_caller(const MemoryStore& store, RunId run);

/// Checks the product's promises against the stored rows and against what the simulated tasks really did.
/// It shares no logic with the engine: each rule is written out here the slow and obvious way.
class Auditor {
 public:
  explicit Auditor(const MemoryStore& store) : store_(store) {}

  void before_commit(const Changes& changes);
  void after_commit(const Changes& changes, const engine::Limits& limits);

  void process_started(const Launch& launch);
  void process_checkpointed(AttemptKey key, const std::string& value);
  void process_ended(const Outcome& outcome);

  /// An operator has reopened the run, and the files of these tasks had gone from its folder since it ended.
  void files_lost(RunId run, const std::set<TaskIndex>& tasks);
  void schedules_turned_off() { were_schedules_off_ = true; }
  void message_delivered(const Message& message);

  /// Once faults have stopped and all has had time to end.
  void at_rest() const;

 private:
  /// How far a task or an instance has loaded. Where it began is known only within bounds.
  struct Account {
    Time at_least;
    Time at_most;
    bool owes = false;  ///< A run has ended without loading its span.
  };

  // In since.cpp.
  void check_since(const Changes& changes);
  void check_since_given(const Launch& launch);
  void check_since_goes_on(const RunRecord& run);
  void open_accounts(const RunRecord& run);
  void credit_loaded_spans(const std::vector<const RunRecord*>& ended);
  [[nodiscard]] bool carries_since(const RunRecord& run) const;
  [[nodiscard]] Time since_of(const TaskRecord& task) const;
  [[nodiscard]] std::string account_name(const TaskRecord& task) const;
  [[nodiscard]] std::optional<Time> loaded_until(const TaskRecord& task);

  // In work_done.cpp.
  void check_work_was_done(const RunRecord& run) const;
  [[nodiscard]] bool is_unneeded(const TaskRecord& record) const;
  [[nodiscard]] bool is_done(const TaskRecord& record) const;
  [[nodiscard]] bool is_loaded(const TaskRecord& record) const;
  /// Whether a task downstream was skipped, either by its own choice or because another was.
  [[nodiscard]] bool leads_to_skip(const TaskRecord& record, bool by_own_choice) const;
  [[nodiscard]] bool has_worked(TaskKey task) const;
  [[nodiscard]] bool follows_handler(TaskKey task) const;
  [[nodiscard]] bool may_pass_data(const TaskRecord& record) const;

  // In calls.cpp.
  void check_calls(const Changes& changes) const;
  void check_call_that_ended(const TaskRecord& task, const Changes& changes) const;
  [[nodiscard]] RunId first_caller(RunId run) const { return test::first_caller(store_, run); }
  [[nodiscard]] bool has_cursors_withheld(RunId run) const;

  // In retries.cpp.
  void check_retries(const Changes& changes) const;
  void check_start_after_change(const Launch& launch);

  // In limits.cpp.
  void check_task_limits(const engine::Limits& limits) const;
  void check_run_limits() const;
  void check_nothing_idles(const engine::Limits& limits) const;
  [[nodiscard]] int count_live(const std::function<bool(TaskKey)>& is_counted) const;
  [[nodiscard]] bool could_start(const TaskRecord& task) const;

  // In pipelines.cpp.
  void check_values(const Launch& launch) const;
  void check_approvals(const Changes& changes);
  void check_backfills(const Changes& changes) const;
  void check_after(const Changes& changes);

  void check_verdict(const RunRecord& run) const;
  void check_attempt(const AttemptRecord& attempt) const;
  void check_cursor(const CursorChange& change) const;
  void check_incidents(const Changes& changes) const;
  void note_page(const Alert& alert);
  void check_pages() const;
  void check_schedules_off(const engine::Limits& limits) const;
  void check_slots(const DagRecord& dag, Time earlier_mark) const;
  [[nodiscard]] const Task& spec(TaskKey task) const;
  [[nodiscard]] DagPtr present_definition(RunId run) const;
  /// The task itself, or else its instances in order.
  [[nodiscard]] std::vector<const TaskRecord*> members(TaskKey task) const;
  /// The members of the task `other` that are linked to this one by `needs` or `each`, in either direction.
  [[nodiscard]] std::vector<const TaskRecord*> linked(const TaskRecord& record, TaskIndex other) const;
  /// Those of all that it needs.
  [[nodiscard]] std::vector<const TaskRecord*> needed(TaskKey task) const;
  [[nodiscard]] bool is_failure(TaskKey task) const;

  const MemoryStore& store_;
  std::vector<AttemptKey> new_attempts_;
  std::vector<RunId> newly_running_;
  std::vector<RunId> new_runs_;
  std::vector<RunId> first_started_;
  std::vector<TaskKey> newly_ended_;
  std::vector<TaskKey> newly_approved_;
  std::map<std::string, DagRecord> dags_before_;

  std::set<AttemptKey> started_;
  std::set<TaskKey> alive_;
  std::map<AttemptKey, Outcome> outcomes_;
  std::set<std::pair<RunId, std::string>> checkpoints_;
  std::map<AttemptKey, std::int64_t> serial_at_start_;
  std::map<std::string, int> shards_of_value_;  ///< For each value that a task gave a cursor.
  std::map<std::string, std::int64_t> successes_;
  std::map<std::pair<std::string, std::string>, std::int64_t> successes_used_;  ///< By follower and leader.
  std::map<std::string, std::map<std::string, Account>> loaded_;                ///< By DAG, and by task or instance.
  /// These runs only repeat a slot, and started before their DAG had a mark, so they cover only their own interval.
  std::set<RunId> repeats_before_mark_;
  std::map<std::string, Time> first_interval_;
  std::map<std::string, Time> interval_end_;
  std::map<AttemptKey, std::set<std::string>> waited_for_;
  std::set<TaskKey> lost_files_;
  bool were_schedules_off_ = false;
  std::int64_t last_delivered_ = 0;
  std::set<GroupId> open_pages_;
  std::map<IncidentId, std::vector<AlertEvent>> events_;
};

}  // namespace dagward::test
