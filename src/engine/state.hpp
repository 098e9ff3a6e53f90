#pragma once

// What the engine's parts share. Whatever is not inside a record is derived from the records, and is rebuilt
// from them at a start.

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <set>

#include "agenda.hpp"
#include "dagward/schedule/schedule.hpp"
#include "dispatcher.hpp"
#include "ledger.hpp"

namespace dagward::engine {

inline bool has_cursors(const Dag& dag) {
  return std::ranges::any_of(dag.tasks, [](const Task& task) { return task.cursor.has_value(); });
}

struct Backfill {
  BackfillRecord record;
  std::vector<Interval> slots;
  std::set<RunId> runs;  ///< Those that have not ended.
};

/// A cursor, or an output with `changes_within`.
struct WatchedValue {
  TaskIndex task = 0;
  std::optional<std::size_t> expectation;  ///< Its place in the task's `expect`, if it is an output.
};

struct DagState {
  DagRecord record;
  DagPtr definition;
  std::optional<schedule::Schedule> schedule;
  std::map<std::string, CursorRecord> cursors;
  std::map<std::string, Time> since_marks;
  std::map<std::string, Baseline> baselines;
  std::map<std::string, WatchedValue> watched_values;  ///< By the subject of its `frozen` incident.
  std::vector<TaskIndex> watched_tasks;                ///< Those with a cursor or an `expect`.
  std::optional<MissedSlots> last_missed;              ///< Grows while slots go on being missed for one reason.
  std::deque<RunId> queued;
  std::set<RunId> running;
  std::map<BackfillId, Backfill> backfills;  ///< Only unfinished ones.
  int runs_beside_gate = 0;
  RunId renamed_up_to = 0;  ///< Its runs up to this one have gone to another id.
  int cursor_holders = 0;
  bool slot_went_last = false;
  Dispatcher::Share share;
};

struct TaskProgress {
  TaskRecord record;
  std::unique_ptr<AttemptRecord> attempt;  ///< While one runs.
  SteadyTime began;                        ///< That attempt's start, and before it, when it became ready.
  std::uint32_t open_needs = 0;
  std::uint32_t unproven_successors = 0;  ///< Those that do not yet let a cursor above them move.
  bool unneeded = false;                  ///< A `when: failure` task that had no failure, or was skipped for one.
  bool follows_failure = false;           ///< Something upstream has failed.
  bool follows_cancel = false;            ///< One of its needs was cancelled.
  bool follows_allowed_skip = false;      ///< A need was skipped, and each such skip is an ordinary branch.
  bool follows_handler = false;           ///< It is a `when: always` or `when: failure` task, or is downstream of one.
  bool follows_files = false;             ///< One of its needs has left files in the run's folder.
  bool done = false;                      ///< It, or each of its instances, has succeeded or has an allowed skip.
  bool is_allowed_skip = false;           ///< All of it was skipped, and that is an ordinary branch.
  bool passes_files = false;              ///< The run's folder had files in it when it ended.
};

/// The instances of one task. What concerns the graph is kept with that task, and not with them.
struct Group {
  std::vector<TaskIndex> instances;  ///< By place.
  std::int64_t open = 0;
  int let_through = 0;       ///< Those that count against `max_parallel`.
  std::set<TaskIndex> held;  ///< The places of those that only it keeps from being ready.
};

struct Run {
  RunRecord record;
  DagPtr definition;
  DagState* dag = nullptr;
  bool uses_cursors = false;
  std::deque<TaskProgress> tasks;  ///< It grows with a matrix that is made at run time, and moves nothing.
  Successors successors;           ///< Only while it runs.
  std::size_t open_tasks = 0;      ///< Without instances.

  std::map<TaskIndex, Group> groups;
  std::map<TaskIndex, std::vector<TaskIndex>> left_out;  ///< The instances of matrices that a retry makes anew.
  std::int64_t instance_count = 0;
  std::map<TaskIndex, std::set<TaskIndex>> asking;  ///< For each task with `approval`, who waits for an answer.
  std::map<std::string, TaskIndex> askers;          ///< Those tasks and instances, by id.

  // Filled as references need them.
  std::map<std::string_view, TaskIndex> indexes;
  std::map<std::string, Parsed<std::string>> arrays;

  [[nodiscard]] const Task& spec(TaskIndex task) const { return definition->tasks[tasks[task].record.spec()]; }
  [[nodiscard]] TaskKey key(TaskIndex task) const { return {record.id, task}; }
};

struct State {
  Ledger ledger;
  Limits limits;
  std::mt19937_64 random;
  Instant now;
  Time started_at;  ///< Slots before this are late, however recent.

  std::map<std::string, DagState> dags;
  std::map<RunId, Run> runs;  ///< Only queued and running ones.
  std::string folder;
  std::vector<std::string> folder_problems;

  Dispatcher dispatcher;
  Agenda<Time, std::string> slots;
  Agenda<SteadyTime, TaskKey> retries;
  Agenda<SteadyTime, TaskKey> waits;
  Agenda<SteadyTime, RunId> deadlines;
  std::set<std::string> to_admit;                             ///< DAGs that may be able to start a run.
  std::map<std::string, std::vector<std::string>> followers;  ///< The DAGs that have each id in their `after`.
  std::map<std::string, std::string> after_cycles;

  std::optional<AlertPolicy> policy;
  std::map<Topic, Incident> incidents;  ///< Only open ones.
  Agenda<Time, Topic> notices;
  Agenda<Time, std::string> reviews;
  Agenda<Time, Topic> frozen_checks;
  std::optional<Time> clock_check = Time();
  Agenda<SteadyTime, TaskKey> paces;
  std::set<std::string> to_review;
  std::set<RunId> doomed;
};

}  // namespace dagward::engine
