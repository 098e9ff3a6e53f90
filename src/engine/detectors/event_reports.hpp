#pragma once

// The incidents that follow from a single event, and so need no state of their own.

#include "engine/cursors/baselines.hpp"
#include "engine/cursors/cursor_store.hpp"
#include "engine/graph/run.hpp"
#include "engine/incidents/incident_tracker.hpp"

namespace dagward::engine {

/// Keeps the `approval` incident of a task, or of all its instances, open exactly while one of them waits.
void report_approval(IncidentTracker& incidents, const Run& run, const ApprovalChanged& change);
void resolve_approvals(IncidentTracker& incidents, const StoredRun& ended);

/// Opens the `missed` incident, or adds to its count.
void report_missed(IncidentTracker& incidents, const CursorStore& cursors, const DagEntry& dag,
                   const SlotsMissed& missed);
/// Resolves the `missed` incident once a few slots in a row have been on time.
void report_started_slot(IncidentTracker& incidents, const SlotStarted& slot);

/// Keeps a `broken` incident open exactly while the DAG is paused because it may be a renamed one.
void report_likely_rename(IncidentTracker& incidents, const DagEntry& dag);

// The rest are `orphaned` incidents, which tell of what a change to the files has left behind.
void report_retired(IncidentTracker& incidents, const CursorStore& cursors, const DagEntry& dag);
void report_given_up(IncidentTracker& incidents, const BackfillRecord& backfill);
/// Whether the incident tells of a backfill that was given up. Nothing mends that, so nothing resolves it.
bool is_about_backfill(const IncidentKey& key);
/// Reports the stored cursors that had a task in `earlier`, and have none in the DAG's new definition.
void report_orphaned_cursors(IncidentTracker& incidents, const CursorStore& cursors, const TaskBaselines& baselines,
                             const DagEntry& dag, const Dag& earlier);
/// The stored cursors of this name that no task would read.
std::vector<const CursorRecord*> orphaned_cursors(const CursorStore& cursors, const TaskBaselines& baselines,
                                                  const DagEntry& dag, const std::string& name);

/// Keeps the `broken` incident of the DAG folder open exactly while a folder cannot be read or is empty.
void report_folder(IncidentTracker& incidents, const DagRegistry& dags);

/// The summary with which an incident about runs that do not come resolves when schedules are turned off.
std::string resolved_by_schedules_off(const DagEntry& dag);

}  // namespace dagward::engine
