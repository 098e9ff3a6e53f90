#pragma once

// What commands and queries give back.

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/records.hpp"

namespace dagward {

/// Why a request was not carried out, in words for the person who made it.
struct Refusal {
  enum class Kind : std::uint8_t { Invalid, NotFound, Conflict, Unavailable };

  Kind kind = Kind::Conflict;
  std::string message;
  /// The lines of the message that are about one argument of the request, by that argument, such as `params.day`.
  Variables fields;
};

template <class T = void>
using Answer = std::expected<T, Refusal>;

inline std::unexpected<Refusal> refuse(Refusal::Kind kind, std::string message) {
  return std::unexpected(Refusal{kind, std::move(message)});
}

inline Refusal argument_refusal(const std::string& name, const std::string& message) {
  return {Refusal::Kind::Invalid, message, {{name, message}}};
}

struct DagView {
  DagRecord record;
  DagPtr definition;  ///< It is null until the DAG's file has been valid once.
  std::optional<Time> next_run;
  std::vector<IncidentKind> open_incidents;
  std::int64_t gaps = 0;          ///< How many of its slots are gaps.
  std::int64_t waiting_runs = 0;  ///< How many of its runs wait for upstreams.
  std::string revision;           ///< The commit that a new run would have, if the DAGs come from `git`.
  std::int64_t running_runs = 0;
  bool is_runnable = false;  ///< Whether a new run could start, if the DAG's limits allowed it.
};

/// Neighbouring slots whose work is not done, for one reason.
struct Gap {
  std::string dag;
  Time first;  ///< The first slot.
  Time last;
  std::optional<std::int64_t> slots;  ///< It is unset if they are too many to count.
  SpanState why = SpanState::Failed;
  std::string timezone;
};

/// The slots from one time to another, as an operator has typed them. An empty text leaves that side open.
struct SlotRange {
  std::string from;
  std::string to;
};

/// The runs that say how a DAG is doing.
struct RecentRuns {
  std::optional<RunRecord> last;
  std::optional<RunRecord> last_success;
  std::optional<RunRecord> last_failure;
  std::optional<MissedSlots> last_missed;
};

struct DagStatus {
  DagView dag;
  RecentRuns recent;

  [[nodiscard]] Health health() const;
};

struct CursorView {
  std::string name;
  std::string value;                ///< The value that the next attempt will read.
  std::optional<std::string> task;  ///< The task that uses the cursor, if any still does.
  std::optional<CursorOrder> order;
  bool stored = false;
  std::optional<Time> changed_at;
};

/// Finds a cursor by its name. An empty `name` stands for the DAG's only cursor.
Answer<CursorView> find_cursor(const std::vector<CursorView>& cursors, const std::string& dag, const std::string& name);

/// Returns the position of the task or instance with this id among the run's records.
Answer<TaskIndex> find_task(const StoredRun& run, const std::string& id);

/// Returns the tasks as users see them, with a task's instances in place of the task.
std::vector<TaskIndex> listed_tasks(const StoredRun& run);

/// Words the refusal of a command that needs one instance, but was given the id of the whole task.
std::unexpected<Refusal> refuse_whole_task(const StoredRun& run, TaskIndex task);

/// Chooses DAGs, runs or incidents. All that are set must hold.
struct Selectors {
  std::optional<std::string> tag;
  std::optional<std::string> owner;
  bool failed = false;               ///< The run has failed, or is certain to.
  std::optional<Time> since;         ///< The run has ended since then, or is unfinished and was made since then.
  std::optional<std::string> cause;  ///< The cause of the run, or of one of its tasks, has this text in any case.
  std::optional<GroupId> group;      ///< The run has failed while its DAG was in this group.

  [[nodiscard]] bool are_about_dags() const { return tag || owner; }
  [[nodiscard]] bool are_about_runs() const { return failed || since || cause || group; }
};

/// The ids of the DAGs that selectors have chosen, sorted. It is unset if no selector was given.
using ChosenDags = std::optional<std::vector<std::string>>;

struct RunFilter {
  std::optional<std::string> dag;
  std::optional<RunState> state;
  std::int64_t limit = 20;
  std::optional<BackfillId> backfill;
  Selectors selectors;
  bool unfinished = false;
  /// Whether to leave out a run whose slot or file has been made good since, or whose slot has been given up.
  bool undone = false;
  std::optional<RunId> before;
};

struct TriggerRequest {
  std::string dag;
  Variables params;
  std::optional<std::string> key;
  std::string slot;  ///< The slot whose interval the run is to have, as it was typed. It is empty for an ordinary run.
  std::optional<std::string> file;  ///< The file to run for. A DAG with `watch` needs one, and no other takes one.
  bool without_defaults = false;    ///< It is refused unless `params` has every param.
};

struct Triggered {
  RunId run = 0;
  bool is_new = true;  ///< It is false if the key belonged to an earlier run, which `run` then names.
};

inline constexpr int kMostParallelRuns = 1000;

struct BackfillRequest {
  std::string dag;
  std::string from;
  std::string to;
  bool missing = false;
  int parallel = 0;
  bool dry_run = false;
  bool ignore_cursors = false;
  Variables params;
  bool downstream = false;
  bool without_defaults = false;  ///< It is refused unless `params` has every param.
};

struct BackfillView {
  BackfillRecord record;                                         ///< Its id is 0 if the backfill was only planned.
  std::array<std::int64_t, names_of(RunState{}).size()> runs{};  ///< How many of its runs are in each state.
  std::vector<BackfillId> downstream;  ///< The other backfills that its command has made with `--downstream`.
};

struct PlannedBackfill {
  BackfillView backfill;
  std::vector<Interval> slots;
  std::int64_t left_out = 0;  ///< How many slots `missing` has left out because they have succeeded.
  bool cut_at_now = false;    ///< Whether the range has slots that are not due yet, and so are left to the schedule.
  std::string timezone;
  std::int64_t under_way = 0;         ///< How many slots are left out because they have a run coming already.
  std::vector<RunId> runs_under_way;  ///< Those of these runs that exist so far.
};

/// What one backfill command does: the plan for the DAG that it names, and then those for the DAGs downstream, each
/// after its upstreams.
using BackfillPlans = std::vector<PlannedBackfill>;

struct PoolUse {
  std::string name;
  std::int64_t size = 0;
  std::int64_t used = 0;
  std::int64_t waiting = 0;
};

struct RunDetail {
  StoredRun run;  ///< The run, without its definition.
  std::vector<Action> actions;
};

/// How far an unfinished run has come.
struct RunProgress {
  RunState state = RunState::Queued;
  std::array<std::int64_t, names_of(TaskState{}).size()> counts{};  ///< How many tasks are in each state.
  std::vector<std::pair<std::string, std::string>> running;  ///< The first few running tasks, with their `progress`.
  std::vector<std::string> asking;                           ///< The first few tasks that await approval.
};

/// A stretch of an attempt's log.
struct LogPiece {
  std::string bytes;
  Bytes next_offset = 0;
  bool complete = false;  ///< Whether the attempt has ended and no more of the log follows.
};

struct LogQuery {
  RunId run = 0;
  std::string task;
  std::optional<int> attempt;  ///< The attempt's number. Without one, the latest attempt is meant.
  Bytes offset = 0;
};

struct LogAnswer {
  LogPiece piece;
  int attempt = 0;  ///< 0 if the task has had none.
  int attempts = 0;
  TaskState task_state = TaskState::Pending;
};

struct DaemonStatus {
  int pid = 0;
  std::string home;
  std::string dags;
  int workers = 0;
  int running_tasks = 0;
  std::size_t ready_tasks = 0;
  std::int64_t open_incidents = 0;
  bool database_up = false;
  std::optional<StopMode> stopping;
  std::vector<PoolUse> pools;
  std::vector<std::string> problems;  ///< The problems that belong to no single DAG.
  std::optional<Commit> commit;       ///< The commit that is live, if the DAGs come from `git`.
  /// When the ready tasks, the pools and the stored incidents were counted. It is unset until there is a database.
  std::optional<Time> counted_at;
};

/// One paragraph of the answer to `dagward why`.
struct Explanation {
  std::string text;
  std::string log;
  std::vector<Step> steps;
};

struct ChannelTest {
  std::string channel;
  std::string error;  ///< Empty if the channel took the message.
};

/// One result of `dagward doctor`.
struct Finding {
  enum class Level : std::uint8_t { Ok, Warning, Problem };

  std::string check;
  Level level = Level::Ok;
  std::string message;
  std::string remedy;
};
constexpr auto names_of(Finding::Level) { return names("ok", "warning", "problem"); }

}  // namespace dagward
