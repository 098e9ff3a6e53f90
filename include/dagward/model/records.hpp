#pragma once

// The rows that the engine decides and the store keeps.

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/dag.hpp"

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
  Time slot_mark;  ///< Every slot up to here has run or is recorded as missed. It never moves back.
  std::optional<Time> since;
  std::string took_over;  ///< The `renamed_from` that has been carried out.

  bool operator==(const DagRecord&) const = default;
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
  std::optional<Reason> reason;
  std::string cause;
};

struct TaskRecord {
  RunId run = 0;
  TaskIndex index = 0;
  std::string id;
  TaskState state = TaskState::Pending;
  std::optional<Reason> reason;
  std::string cause;
  int attempts = 0;
  int earlier_attempts = 0;  ///< Those before the last `retry` command; they use up no retries.
  std::optional<Instant> retry_at;
  Variables outputs;
  std::string cursor_name;
  std::string cursor_read;           ///< What the latest attempt began with.
  std::int64_t cursor_revision = 0;  ///< A write goes through only while the cursor is still at this revision.
  std::optional<CursorWrite> cursor_write;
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
  std::int64_t reports = 0;  ///< The number of the latest one that counted.
  Bytes log_size = 0;        ///< All that it printed, kept or not.
  std::string boot;          ///< Only while it runs.

  [[nodiscard]] AttemptKey key() const { return {run, task, number}; }
};

struct CursorRecord {
  std::string dag;
  std::string name;
  std::optional<std::string> value;  ///< Without one, `initial` applies.
  std::int64_t revision = 0;         ///< Unique over all cursors.
  Time changed_at;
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
  std::int64_t last_serial = 0;  ///< Versions, cursor revisions, missed slots and actions share it.
  std::string boot;              ///< The boot that the stored monotonic deadlines belong to.
};

struct Rename {
  std::string from;
  std::string to;
};

/// One transaction. Each row replaces the stored row with its key; then the renames move history.
struct Changes {
  Counters counters;
  std::vector<VersionRecord> versions;
  std::vector<DagRecord> dags;
  std::vector<RunRecord> runs;
  std::vector<TaskRecord> tasks;
  std::vector<AttemptRecord> attempts;  ///< In key order, so that an attempt ends before its retry starts.
  std::vector<CursorRecord> cursors;
  std::vector<CursorChange> cursor_changes;
  std::vector<MissedSlots> missed;
  std::vector<Action> actions;
  std::vector<Rename> renames;
};

/// A run with its tasks and attempts, both in key order.
struct StoredRun {
  RunRecord record;
  DagPtr definition;
  std::vector<TaskRecord> tasks;
  std::vector<AttemptRecord> attempts;
};

struct StoredDag {
  DagRecord record;
  DagPtr definition;
};

/// All that an engine starts from. It has the unfinished runs, oldest first, and only their live attempts.
struct Snapshot {
  Counters counters;
  std::vector<StoredDag> dags;
  std::vector<StoredRun> runs;
  std::vector<CursorRecord> cursors;
};

}  // namespace dagward
