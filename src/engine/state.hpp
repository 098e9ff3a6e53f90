#pragma once

// What the engine's parts share. Whatever is not inside a record is derived from the records, and is rebuilt
// from them at a start.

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

struct DagState {
  DagRecord record;
  DagPtr definition;
  std::optional<schedule::Schedule> schedule;
  std::map<std::string, CursorRecord> cursors;
  std::map<std::string, Baseline> baselines;
  std::vector<TaskIndex> watched_tasks;    ///< Those with a cursor or an `expect`.
  std::optional<MissedSlots> last_missed;  ///< Grows while slots go on being missed for one reason.
  std::deque<RunId> queued;
  std::set<RunId> running;
  RunId renamed_up_to = 0;  ///< Its runs up to this one have gone to another id.
  int cursor_holders = 0;
  bool slot_went_last = false;
  Share share;
};

struct TaskProgress {
  TaskRecord record;
  std::unique_ptr<AttemptRecord> attempt;  ///< While one runs.
  SteadyTime began;                        ///< That attempt's start.
  std::uint32_t open_needs = 0;
  std::uint32_t unproven_successors = 0;  ///< Those that do not yet let a cursor above them move.
  bool unneeded = false;                  ///< A `when: failure` task that had no failure, or was skipped for one.
  bool after_failure = false;             ///< It, or something upstream, has failed.
};

struct Run {
  RunRecord record;
  DagPtr definition;
  DagState* dag = nullptr;
  bool uses_cursors = false;
  std::vector<TaskProgress> tasks;
  Successors successors;  ///< Only while it runs.
  std::size_t open_tasks = 0;

  [[nodiscard]] const Task& spec(TaskIndex task) const { return definition->tasks[task]; }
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
  Agenda<SteadyTime, RunId> deadlines;
  std::set<std::string> to_admit;  ///< DAGs that may be able to start a run.

  std::optional<AlertPolicy> policy;
  std::map<Topic, Incident> incidents;  ///< Only open ones.
  Agenda<Time, Topic> notices;
  Agenda<Time, std::string> reviews;
  Agenda<SteadyTime, TaskKey> paces;
  std::set<std::string> to_review;
  std::set<RunId> doomed;
};

}  // namespace dagward::engine
