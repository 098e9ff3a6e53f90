#pragma once

// The rows that the engine decides and the store keeps.

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/dag.hpp"
#include "dagward/model/incident.hpp"

namespace dagward {

struct VersionRecord {
  VersionId id = 0;
  DagPtr dag;
};

struct DagRecord {
  std::string id;
  std::optional<VersionId> version;  ///< The last good one.
  std::string path;                  ///< Of the file that has the id.
  std::string error;
  bool paused = false;
  std::optional<Time> retired_at;
  Time slot_mark;             ///< Every slot up to here has run or is recorded as missed. It never moves back.
  std::optional<Time> since;  ///< The work of each task without a mark of its own is done up to here.
  std::optional<Time> last_interval_end;  ///< A run without a slot begins its interval here, if there is no schedule.
  std::string took_over;                  ///< The `renamed_from` that has been carried out.

  std::optional<Time> watched_since;   ///< When it was first loaded, or came back from retirement.
  std::optional<Time> rescheduled_at;  ///< When it was last paused, resumed, or given another schedule.
  std::optional<Time> last_success;
  std::int64_t succeeded_source = 0;  ///< The checksum of the file of that success.
  int failures_in_a_row = 0;
  int skips_in_a_row = 0;
  std::optional<Time> silenced_until;
  std::vector<std::string> heard_from;  ///< Those of its `after` that have succeeded since its last such run.

  bool operator==(const DagRecord&) const = default;
};

/// How far the work of a task or an instance is done, for those that do not simply follow their DAG's `since`.
struct SinceMarks {
  std::string dag;
  std::map<std::string, Time> marks;

  bool operator==(const SinceMarks&) const = default;
};

struct RunRecord {
  RunId id = 0;
  std::string dag;
  VersionId version = 0;
  std::string folder;  ///< Its name in the home. The random part keeps two databases' run 7 apart.
  RunState state = RunState::Queued;
  Trigger trigger = Trigger::Manual;
  std::optional<std::string> scheduled_by;  ///< The id whose slot it took; a rename leaves it alone.
  Time interval_start;
  Time interval_end;
  std::optional<Time> since;
  Time created_at;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::optional<Instant> deadline;
  std::optional<Halt> halt;
  bool certain_to_fail = false;  ///< It has been counted as a failure, perhaps while other tasks still went on.
  std::optional<Reason> reason;
  std::string cause;
  Variables params;
  std::optional<std::string> key;
  std::optional<BackfillId> backfill;
  bool has_own_limit = false;  ///< It counts against its backfill's own limit, and not against `max_active_runs`.
};

/// A run has a record for each task of its definition, in that order, and then one for each instance.
struct TaskRecord {
  RunId run = 0;
  TaskIndex index = 0;
  std::string id;
  TaskState state = TaskState::Pending;
  std::optional<Reason> reason;
  std::string cause;
  std::optional<int> exit_code;  ///< With the next two, of its last failure.
  bool said_no_error = false;
  std::string excerpt;
  int attempts = 0;
  int earlier_attempts = 0;  ///< Those before the last `retry` command; they use up no retries.
  std::optional<Instant> retry_at;
  Variables outputs;
  std::string cursor_name;
  std::string cursor_read;           ///< What the latest attempt began with.
  std::int64_t cursor_revision = 0;  ///< A write goes through only while the cursor is still at this revision.
  std::optional<Time> since;         ///< Its `DAGWARD_SINCE`, where that differs from its run's.
  std::optional<CursorWrite> cursor_write;
  std::optional<bool> left_files;  ///< Whether `DAGWARD_RUN_DIR` held anything when it ended, if a worker has told.

  TaskIndex instances = 0;           ///< If any, they stand in its place, and its state sums theirs up.
  std::optional<TaskIndex> part_of;  ///< For an instance, its task.
  std::optional<TaskIndex> place;    ///< Among that task's instances. None while a retry's new matrix leaves it out.
  std::vector<std::string> values;   ///< One for each axis.

  bool opened = false;  ///< It has had its turn, in which it asked for approval or fanned out.
  bool approved = false;
  std::optional<Wait> waits_for;
  std::optional<Instant> wait_until;  ///< When a poll or an approval times out.
  int polls = 0;                      ///< Attempts that only said "not yet"; they use up no retries.
  std::string question;

  [[nodiscard]] TaskIndex spec() const { return part_of.value_or(index); }
  /// Whether users see it as one of the run's tasks.
  [[nodiscard]] bool is_listed() const { return instances == 0 && (!part_of || place); }
  [[nodiscard]] bool has_run() const { return attempts > earlier_attempts; }
  /// Whether its `when` was met, since the last `retry` command.
  [[nodiscard]] bool had_turn() const { return opened || has_run(); }
};

/// What has become of a task's value for its cursor. It is stored without the task's outputs, which may be large.
struct CursorWriteChange {
  RunId run = 0;
  TaskIndex index = 0;
  std::int64_t cursor_revision = 0;
  std::optional<CursorWrite> cursor_write;
};

/// How fast an attempt's numeric `progress` has been rising.
struct Pace {
  SteadyTime window_start;
  double window_value = 0;  ///< The progress at that start.
  double value = 0;
  double step = 0;  ///< Its latest rise.
  SteadyTime risen_at;
  std::optional<double> total;
  double best_rate = 0;             ///< For each second, over the best whole window.
  std::optional<double> fallen_to;  ///< The rate, while it is below a tenth of the best.

  bool operator==(const Pace&) const = default;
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
  std::optional<Pace> pace;  ///< Only while it runs.
  std::int64_t reports = 0;  ///< The number of the latest one that counted.
  Bytes log_size = 0;        ///< All that it printed, kept or not.
  std::string boot;          ///< Only while it runs.
  std::optional<std::string> image_digest;

  [[nodiscard]] AttemptKey key() const { return {run, task, number}; }
};

struct CursorRecord {
  std::string dag;
  std::string name;
  std::optional<std::string> value;  ///< Without one, `initial` applies.
  std::int64_t revision = 0;         ///< Unique over all cursors.
  Time changed_at;
  int held_back = 0;  ///< By so many successful runs in a row.
  int shards = 0;     ///< Into how many the work was split when it got its value.
};

struct OutputHistory {
  std::vector<double> values;  ///< The last ten, if they were numbers.
  std::string latest;          ///< Shortened; `checksum` stands for the whole of it.
  std::uint64_t checksum = 0;
  Time unchanged_since;

  bool operator==(const OutputHistory&) const = default;
};

/// What is usual for a task, from its last successes. It outlives the runs that it comes from.
struct Baseline {
  std::string dag;
  std::string task;
  std::vector<double> seconds;
  std::map<std::string, OutputHistory> outputs;  ///< Those under `expect`.
  std::vector<std::string> parts;                ///< Of a matrix made at run time: its latest instances, as `[a,b]`.

  bool operator==(const Baseline&) const = default;
};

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
  std::optional<std::int64_t> count;  ///< None where they are too many to count.
  MissReason reason = MissReason::Late;
};

struct Interval {
  Time start;
  Time end;

  bool operator==(const Interval&) const = default;
};

struct BackfillRecord {
  BackfillId id = 0;
  std::string dag;
  Time first;
  Time last;
  std::int64_t total = 0;
  std::int64_t started = 0;  ///< So many of its slots have a run.
  int parallel = 0;          ///< 0 leaves it to `max_active_runs`.
  Variables params;
  bool cancelled = false;
  Time created_at;
  std::optional<Time> ended_at;
  bool ignores_cursors = false;  ///< Whoever asked for it knows that its runs read and write no cursor.
  std::string cause;             ///< Why Dagward gave it up before all its slots had run.
};

/// A backfill's slots, oldest first. They are fixed when it is asked for, whatever becomes of the schedule.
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

/// The engine numbers everything itself, so that a decision needs no answer from the database.
struct Counters {
  RunId last_run = 0;
  std::int64_t last_serial =
      0;  ///< Versions, cursor revisions, missed slots, backfills, actions and messages share it.
  std::int64_t last_incident = 0;
  std::string boot;  ///< The boot that the stored monotonic deadlines belong to.
};

struct Rename {
  std::string from;
  std::string to;
  /// The counters at that moment. Later rows belong to a new DAG with the old id, and stay.
  RunId last_run = 0;
  std::int64_t last_serial = 0;
};

/// One transaction. Each row replaces the stored row with its key; then the renames move history.
struct Changes {
  Counters counters;
  std::vector<VersionRecord> versions;
  std::vector<DagRecord> dags;
  std::vector<BackfillRecord> backfills;
  std::vector<BackfillPlan> plans;
  std::vector<RunRecord> runs;
  std::vector<TaskRecord> tasks;
  std::vector<CursorWriteChange> cursor_writes;  ///< None is for a task that is in `tasks`.
  std::vector<AttemptRecord> attempts;           ///< In key order, so that an attempt ends before its retry starts.
  std::vector<CursorRecord> cursors;
  std::vector<CursorChange> cursor_changes;
  std::vector<SinceMarks> since_marks;
  std::vector<MissedSlots> missed;
  std::vector<Action> actions;
  std::vector<Baseline> baselines;
  std::vector<Incident> incidents;
  std::vector<Message> messages;
  std::vector<std::int64_t> delivered;  ///< These messages go.
  std::vector<Rename> renames;
};

/// A run with its tasks and attempts, both in key order.
struct StoredRun {
  RunRecord record;
  DagPtr definition;
  std::vector<TaskRecord> tasks;
  std::vector<AttemptRecord> attempts;
};

struct StoredBackfill {
  BackfillRecord record;
  std::vector<Interval> slots;
};

struct StoredDag {
  DagRecord record;
  DagPtr definition;
};

/// All that an engine starts from. It has the unfinished runs, oldest first, and only their live attempts.
struct Snapshot {
  Counters counters;
  std::vector<StoredDag> dags;
  std::vector<StoredBackfill> backfills;  ///< The unfinished ones.
  std::vector<StoredRun> runs;
  std::vector<CursorRecord> cursors;
  std::vector<SinceMarks> since_marks;
  std::vector<Baseline> baselines;
  std::vector<Incident> incidents;  ///< The open ones.
  std::vector<Message> messages;    ///< Those not yet delivered, oldest first.
};

}  // namespace dagward
