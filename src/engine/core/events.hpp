#pragma once

// The events by which a part of the engine informs the layers above it, which it may not call. rooms.cpp hands each
// event to the parts that need it, in order, before the engine's call returns. Events are never stored: a new engine
// starts from the records alone.

#include <optional>
#include <string>
#include <variant>

#include "dagward/model/logged_error.hpp"
#include "dagward/model/records.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::engine {

// The catalog's events.

/// Something has changed that bears on whether the DAG can start a run, or on its health.
struct DagChanged {
  std::string dag;
};

/// The DAG has another definition now, or none. `earlier` is null if it had none, or if the engine has just started.
struct DefinitionReplaced {
  std::string dag;
  DagPtr earlier;
};

/// The slots that were due under this schedule will not run, since the DAG was retired or has another schedule now.
struct SlotsVoided {
  std::string dag;
  std::optional<schedule::Schedule> schedule;
  MissReason reason = MissReason::Rescheduled;
};

/// A DAG has a new id. Each part of the engine moves what it keeps for `from` over to `to`. Until they all have, `from`
/// keeps its record and definition.
struct DagRenamed {
  std::string from;
  std::string to;
};

struct DagRetired {
  std::string dag;
};

/// All the changes that follow from one reading of the DAG folder have been made.
struct FolderRead {};

// The cursors' events.

struct CursorMoved {
  std::string dag;
  std::string name;
};

// The coverage's events.

/// The DAG's coverage has changed within this interval, or so have the slots that a backfill has yet to run there.
struct CoverageChanged {
  std::string dag;
  Interval within;
  bool has_grown = false;  ///< Whether time that was not covered has become so.
};

// The runs' events. A run stays among the active ones until its `RunEnded` is handled, which is the last of its events.

/// The attempt has started, was taken over from an earlier engine, or has reported.
struct AttemptProgressed {
  TaskKey task;
};

/// There is news of the attempt's pod.
struct PodPlaced {
  TaskKey task;
  bool is_unproved = false;
};

struct AttemptEnded {
  std::string dag;
  std::string name;  ///< The id of its task or instance.
  TaskKey task;
  TaskState state = TaskState::Failed;
  Duration took{};
};

/// It comes after the attempt's `AttemptEnded`, with what the worker has found in the log.
struct AttemptSucceeded {
  TaskKey task;
  std::vector<LoggedError> errors;
  bool has_all_errors = false;
};

/// The task or instance has succeeded with outputs under `expect`, or all instances of the task have ended.
struct WatchedValuesChanged {
  TaskKey task;
  bool is_final = false;
};

/// The task has failed in a way that fails its run, although other tasks may go on for hours.
struct TaskFailed {
  TaskKey task;
};

/// The task, or one of its instances, has begun or ceased to wait for approval.
struct ApprovalChanged {
  TaskKey task;
  std::string answer;  ///< How a person has answered, as in "was approved by kim". It is empty if nobody has.
};

/// The `dag` task, or that instance of one, has begun to wait for a run of the DAG that it calls, or wants that run
/// stopped.
struct CallChanged {
  TaskKey task;
};

/// The last of the run's tasks has ended.
struct RunEnded {
  RunId run = 0;
};

// The events of scheduling.

/// Slots will not run because they were late.
struct SlotsMissed {
  MissedSlots slots;
  std::optional<RunId> held_by;    ///< The run that was still going, if that is why they were late.
  std::optional<Interval> outage;  ///< The outage of the database, if that is why they were late.
};

struct SlotStarted {
  std::string dag;
  bool is_on_time = true;
};

struct BackfillGivenUp {
  BackfillRecord backfill;
};

// The incidents' events.

struct IncidentAcknowledged {
  IncidentKey key;
};

using Event = std::variant<DagChanged, DefinitionReplaced, SlotsVoided, DagRenamed, DagRetired, FolderRead, CursorMoved,
                           AttemptProgressed, PodPlaced, AttemptEnded, AttemptSucceeded, WatchedValuesChanged,
                           TaskFailed, ApprovalChanged, CallChanged, CoverageChanged, RunEnded, SlotsMissed,
                           SlotStarted, BackfillGivenUp, IncidentAcknowledged>;

}  // namespace dagward::engine
