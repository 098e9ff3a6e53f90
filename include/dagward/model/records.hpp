#pragma once

// The rows that the engine decides and the store keeps.

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dagward/model/baseline.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/model/incident.hpp"
#include "dagward/model/pod_handle.hpp"

namespace dagward {

/// One version of a DAG's definition. A run refers to the version that it runs.
struct VersionRecord {
  VersionId id = 0;
  DagPtr dag;
};

struct DagRecord {
  std::string id;
  std::optional<VersionId> version;  ///< The last valid version of the definition.
  std::string path;                  ///< The path of the file that has this id.
  std::string error;
  bool paused = false;
  std::optional<Time> retired_at;
  /// Every slot up to this time has run or is recorded as missed. Only `dagward rewind` moves the mark back.
  Time slot_mark;
  /// The time up to which the work is done, for every task that has no entry in `SinceMarks`.
  std::optional<Time> since;
  /// The end of the latest run's interval. If the DAG has no schedule, the next run's interval begins here.
  std::optional<Time> last_interval_end;
  /// The value of `renamed_from` that has been carried out, so that it is carried out only once.
  std::string applied_renamed_from;

  std::optional<Time> watched_since;   ///< When the DAG was first loaded, or came back from retirement.
  std::optional<Time> rescheduled_at;  ///< When the DAG was last paused, resumed, or given another schedule.
  std::optional<Time> last_success;
  std::int64_t succeeded_source = 0;  ///< The checksum of the DAG's file at `last_success`.
  int failures_in_a_row = 0;
  int skips_in_a_row = 0;
  std::optional<Time> silenced_until;
  /// The DAGs in `after` that have succeeded since `after` last started a run of this DAG.
  std::vector<std::string> succeeded_upstreams;
  /// While the DAG's file is broken, the tree of the last deploy in which it was valid.
  std::optional<Tree> kept_tree;
  std::string succeeded_revision;  ///< The commit of the run that set `last_success`, if it had one.
  /// The DAGs with the same cursors that retired as this one appeared. This one is paused until a person has decided.
  std::vector<std::string> likely_renamed_from;
  /// If this id was given up in a rename, the new id, from which this one takes over again if it comes back.
  std::string renamed_to;
  /// How the DAG's latest runs first ended, oldest first: `s` for a success, and `f` for a failure.
  std::string recent_results;
  RunId last_result_run = 0;  ///< The newest of those runs.

  bool operator==(const DagRecord&) const = default;
};

/// The present tree of a folder that has DAG files.
struct FolderTree {
  std::string folder;
  std::optional<Tree> tree;  ///< It is unset once the folder has no DAG file, and the row is then deleted.

  bool operator==(const FolderTree&) const = default;
};

/// A DAG that a run may call, as it was in the deploy that the run has.
struct Callee {
  VersionId version = 0;
  Tree tree;

  bool operator==(const Callee&) const = default;
};

/// The times up to which the work is done, for those tasks and instances of a DAG that differ from the DAG's `since`.
struct SinceMarks {
  std::string dag;
  std::map<std::string, Time> marks;

  bool operator==(const SinceMarks&) const = default;
};

struct Interval {
  Time start;
  Time end;

  bool operator==(const Interval&) const = default;
};

struct RunRecord {
  RunId id = 0;
  std::string dag;
  VersionId version = 0;
  /// The name of the run's folders in the home. Its random part keeps apart runs that have the same id in two
  /// databases.
  std::string folder;
  RunState state = RunState::Queued;
  Trigger trigger = Trigger::Manual;
  /// The id of the DAG whose slot the run took. A rename of the DAG does not change it.
  std::optional<std::string> scheduled_by;
  Time interval_start;
  Time interval_end;
  std::optional<Time> since;
  Time created_at;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::optional<Instant> deadline;
  std::optional<Halt> halt;
  /// Whether the run has been counted as a failure, which can happen while its other tasks still run.
  bool certain_to_fail = false;
  std::optional<Reason> reason;
  std::string cause;
  Variables params;
  std::optional<std::string> key;
  std::optional<BackfillId> backfill;
  /// Whether the run counts against its backfill's `--parallel`, instead of against `max_active_runs`.
  bool has_own_limit = false;
  /// Whether the run stands for its slot. Such a run waits for the DAG's upstreams, and its success covers its
  /// interval.
  bool is_for_slot = false;
  /// Whether the run was given an interval that the DAG's own course does not lead to, and so moves no `DAGWARD_SINCE`.
  bool repeats_slot = false;
  std::optional<std::string> file;  ///< The watched file that started the run.
  std::optional<RunId> parent;      ///< The run whose `dag` task started this one.
  TaskIndex parent_task = 0;
  Tree tree;
  std::map<std::string, Callee> callees;  ///< Each DAG that the run's `dag` tasks lead to, at any depth, by its id.
  /// From when to when the run went on each time before a retry or a mark reopened it, oldest first.
  std::vector<Interval> earlier_rounds;

  /// Whether `started_at` is of the present round. A reopened run keeps the old value until it starts again.
  [[nodiscard]] bool has_started_round() const {
    return started_at && (earlier_rounds.empty() || earlier_rounds.back().start != *started_at);
  }
  /// Whether the run is queued until the DAG's upstreams cover its interval, which they must do by `deadline`.
  [[nodiscard]] bool awaits_upstreams() const { return state == RunState::Queued && deadline; }
};

/// What a person has decided about a task.
struct Decision {
  enum class Kind : std::uint8_t { Approve, Reject, Mark };

  Kind kind = Kind::Approve;
  std::string actor;
  Time at;

  bool operator==(const Decision&) const = default;
};
constexpr auto names_of(Decision::Kind) { return names("approve", "reject", "mark"); }

/// The state of one task or instance in a run. A run has a record for each task of its definition, in that order, and
/// then one for each instance.
struct TaskRecord {
  RunId run = 0;
  TaskIndex index = 0;
  std::string id;
  TaskState state = TaskState::Pending;
  std::optional<Reason> reason;
  bool is_allowed_failure = false;  ///< Whether the task has failed, and `allow_failure` keeps that from counting.
  std::string cause;
  std::optional<int> exit_code;  ///< This field and the next two describe the task's last failure.
  bool cause_is_last_line = false;
  std::string excerpt;
  int attempts = 0;
  int earlier_attempts = 0;  ///< The attempts before the last `retry` command, which use up no retries.
  std::optional<Instant> retry_at;
  Variables outputs;
  std::string cursor_name;
  std::string cursor_read;           ///< The cursor's value when the latest attempt began.
  std::int64_t cursor_revision = 0;  ///< The task may write its cursor only while the cursor is still at this revision.
  std::optional<Time> since;         ///< The task's `DAGWARD_SINCE`, if that differs from its run's.
  std::optional<CursorWrite> cursor_write;
  std::optional<LeftFiles> left_files;  ///< It is unset if no worker has looked at `DAGWARD_RUN_DIR` for the task.
  bool removed_files = false;           ///< Whether the task was a clean-up that may have removed other tasks' files.

  /// How many instances the task has. If it has any, users see them in its place, and its state sums up theirs.
  TaskIndex instances = 0;
  std::optional<TaskIndex> part_of;  ///< For an instance, the position of its task.
  /// An instance's position among its task's instances. It is unset while a retry's new matrix leaves the instance out.
  std::optional<TaskIndex> place;
  std::vector<std::string> values;  ///< An instance's value on each axis.

  bool opened = false;  ///< Whether the task has asked for approval or has fanned out.
  bool approved = false;
  std::optional<Wait> waits_for;
  std::optional<Instant> wait_until;  ///< When a poll or an approval times out.
  int polls = 0;                      ///< The attempts that only said "not yet", which use up no retries.
  std::string question;
  std::optional<RunId> child;       ///< The run that a `dag` task has started.
  std::vector<Decision> decisions;  ///< Those since the last `retry` command, oldest first.

  /// Returns the position of the task's definition in the DAG. An instance shares that of its task.
  [[nodiscard]] TaskIndex spec() const { return part_of.value_or(index); }
  /// Returns whether users see this record as one of the run's tasks.
  [[nodiscard]] bool is_listed() const { return instances == 0 && (!part_of || place); }
  [[nodiscard]] bool has_run() const { return attempts > earlier_attempts; }
  /// Returns whether the task's `when` has been met since the last `retry` command.
  [[nodiscard]] bool had_turn() const { return opened || has_run(); }
};

/// Stands for the records that a new run begins with, and saves a copy of them. There is one for each task, and one for
/// each instance that the definition itself lists.
struct FirstRecords {
  RunId run = 0;
  DagPtr definition;

  /// Makes the records in the order of their positions, for the tasks from position `first` on.
  void make(const std::function<void(TaskRecord)>& take, TaskIndex first = 0) const;
};

/// An update to the cursor fields of a stored `TaskRecord`. It saves writing the task's outputs again, which may be
/// large.
struct CursorWriteChange {
  RunId run = 0;
  TaskIndex index = 0;
  std::int64_t cursor_revision = 0;
  std::optional<CursorWrite> cursor_write;
};

/// How fast an attempt's numeric `progress` has been rising.
struct ProgressRate {
  SteadyTime window_start;
  double window_value = 0;  ///< The progress at `window_start`.
  double value = 0;
  double step = 0;  ///< The size of the latest rise.
  SteadyTime risen_at;
  std::optional<double> total;
  double best_rate = 0;             ///< The rise per second in the best complete window.
  std::optional<double> fallen_to;  ///< The present rate, while it is below a tenth of the best.

  bool operator==(const ProgressRate&) const = default;
};

struct AttemptRecord {
  RunId run = 0;
  TaskIndex task = 0;
  int number = 0;
  TaskState state = TaskState::Running;
  std::optional<Reason> reason;
  std::string cause;
  std::optional<int> exit_code;
  std::optional<int> signal;
  Time started_at;
  std::optional<Time> ended_at;
  std::optional<Bytes> peak_memory;
  std::optional<Duration> cpu_time;
  std::optional<ProgressRate> pace;  ///< It is set only while the attempt runs.
  std::int64_t reports = 0;          ///< The number of the latest `Report` that was taken in.
  Bytes log_size = 0;                ///< All bytes that the attempt printed, whether or not the log kept them.
  std::string boot;                  ///< The machine's boot in which the attempt started, while it runs.
  std::optional<std::string> image_digest;
  std::optional<PodHandle> pod;
  /// While the attempt runs, what holds its pod up. An attempt that has ended has one only if a restore has ended it,
  /// with no proof that its pod is gone.
  std::string obstacle;
  Variables outputs;          ///< What the attempt had reported when it ended, with long values cut short.
  bool says_not_yet = false;  ///< Whether the attempt was a poll that found its condition not met yet.

  [[nodiscard]] AttemptKey key() const { return {run, task, number}; }
};

struct CursorRecord {
  std::string dag;
  std::string name;
  std::optional<std::string> value;  ///< Without a value, the task's `initial` applies.
  std::int64_t revision = 0;         ///< Each change gets a revision that is unique among all cursors.
  Time changed_at;
  int held_back = 0;  ///< How many runs in a row have held the cursor back without failing.
  int shards = 0;     ///< How many shards the task had when the cursor got its value.
};

/// One entry in a cursor's history.
struct CursorChange {
  std::int64_t revision = 0;
  std::string dag;
  std::string name;
  std::optional<std::string> value;
  CursorSource source = CursorSource::Cursor;
  std::optional<RunId> run;
  std::string actor;
  Time at;
};

/// Consecutive slots that did not run.
struct MissedSlots {
  std::int64_t id = 0;
  std::string dag;
  Time first;
  Time last;
  std::optional<std::int64_t> count;  ///< It is unset if the slots are too many to count.
  MissReason reason = MissReason::Late;
};

/// A stretch of a DAG's time, from just after `start` up to and including `end`. A DAG's spans never overlap.
struct Span {
  std::string dag;
  Time start;
  Time end;
  SpanState state = SpanState::Done;
  std::optional<std::int64_t> slots;  ///< How many slots a gap has. It is unset if they are too many to count.

  bool operator==(const Span&) const = default;
};

/// The version of a watched file that has been given its run.
struct SeenFile {
  std::string dag;
  std::string path;
  std::string version;  ///< It is empty once the file is gone, and the row is then deleted.

  bool operator==(const SeenFile&) const = default;
};

struct BackfillRecord {
  BackfillId id = 0;
  std::string dag;
  Time first;
  Time last;
  std::int64_t total = 0;
  std::int64_t started = 0;  ///< How many of the slots have been given a run.
  int parallel = 0;          ///< The most runs at once. With 0, `max_active_runs` applies.
  Variables params;
  bool cancelled = false;
  Time created_at;
  std::optional<Time> ended_at;
  bool ignores_cursors = false;  ///< Whether the operator has accepted that the runs read and write no cursor.
  std::string cause;             ///< Why Dagward gave the backfill up before all its slots had run.
  /// For each backfill that one command with `--downstream` has made, the id of the first of them.
  std::optional<BackfillId> chain;
};

/// A backfill's slots, oldest first. They are fixed when the backfill is requested, and do not follow later changes to
/// the schedule.
struct BackfillPlan {
  BackfillId id = 0;
  std::vector<Interval> slots;
};

/// Something that an operator did.
struct Action {
  std::int64_t id = 0;
  Time at;
  std::string actor;
  std::string verb;
  std::string dag;
  std::optional<RunId> run;
  std::string detail;
};

/// The last ids that were given out. The engine numbers everything itself, so that a decision needs no answer from the
/// database.
struct Counters {
  RunId last_run = 0;
  /// The one sequence that numbers versions, cursor revisions, missed slots, backfills, actions and messages.
  std::int64_t last_serial = 0;
  std::int64_t last_incident = 0;
  std::string boot;  ///< The boot that the stored monotonic deadlines belong to.
};

/// Moves the stored history of one DAG id to another.
struct Rename {
  std::string from;
  std::string to;
  /// The counters at the time of the rename. Rows with higher numbers belong to a new DAG with the old id, and stay
  /// there.
  RunId last_run = 0;
  std::int64_t last_serial = 0;
};

/// What one transaction stores. Each row replaces the stored row with the same key, and then the renames move history.
struct Changes {
  Counters counters;
  std::vector<VersionRecord> versions;
  std::vector<DagRecord> dags;
  std::vector<FolderTree> trees;
  std::vector<BackfillRecord> backfills;
  std::vector<BackfillPlan> plans;
  std::vector<RunRecord> runs;
  std::vector<FirstRecords> first_records;  ///< Those in `tasks` replace them.
  std::vector<TaskRecord> tasks;
  std::vector<TaskKey> dropped_tasks;  ///< The records to delete, of runs that have taken another file before starting.
  std::vector<CursorWriteChange> cursor_writes;  ///< No task is both here and in `tasks`.
  /// They are in key order, so that an attempt is stored as ended before its retry is stored as running.
  std::vector<AttemptRecord> attempts;
  std::vector<CursorRecord> cursors;
  std::vector<CursorChange> cursor_changes;
  std::vector<SinceMarks> since_marks;
  std::vector<MissedSlots> missed;
  std::vector<Span> spans;  ///< A span that ends where it starts stands for the deletion of the row with that start.
  std::vector<SeenFile> files;
  std::vector<Action> actions;
  std::vector<Baseline> baselines;
  std::vector<Incident> incidents;
  std::vector<Message> messages;
  std::vector<std::int64_t> delivered;  ///< The ids of the messages to delete.
  std::vector<Rename> renames;
};

/// A run with its tasks and attempts, both in key order.
struct StoredRun {
  RunRecord record;
  DagPtr definition;
  std::deque<TaskRecord> tasks;  ///< A deque lets a large run move piece by piece, so it is never held twice.
  std::vector<AttemptRecord> attempts;
  /// The definitions of `record.callees`. They are there only while the run is unfinished.
  std::map<VersionId, DagPtr> callee_definitions;
};

struct StoredBackfill {
  BackfillRecord record;
  std::vector<Interval> slots;
};

struct StoredDag {
  DagRecord record;
  DagPtr definition;
};

/// The stored state that a new engine starts from. It has the unfinished runs, oldest first, and of their attempts only
/// those that are running.
struct Snapshot {
  Counters counters;
  std::vector<StoredDag> dags;
  std::vector<FolderTree> trees;
  std::vector<StoredBackfill> backfills;  ///< The backfills that have not ended.
  std::vector<StoredRun> runs;
  std::vector<CursorRecord> cursors;
  std::vector<SinceMarks> since_marks;
  std::vector<Span> spans;
  std::vector<SeenFile> files;
  std::vector<Baseline> baselines;
  std::vector<Incident> incidents;  ///< The open incidents.
  std::vector<Message> messages;    ///< The messages that are not delivered yet, oldest first.
};

}  // namespace dagward
