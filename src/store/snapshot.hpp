#pragma once

// Reads the part of the stored state that decides what runs when. A new engine and a forecast both start from it.

#include "store/tables.hpp"

namespace dagward::store {

inline std::vector<Statement> select_scheduling_state() {
  return {{"SELECT last_run, last_serial, last_incident, boot FROM daemon"},
          select<VersionRecord>(
              "WHERE id IN (SELECT version FROM dags UNION SELECT version FROM runs WHERE ended_at IS NULL "
              "UNION SELECT version FROM callee_versions)"),
          select<DagRecord>(""),
          select<RunRecord>("WHERE ended_at IS NULL ORDER BY id"),
          select<TaskRecord>("WHERE run IN (SELECT id FROM runs WHERE ended_at IS NULL) ORDER BY run, position"),
          select<AttemptRecord>("WHERE state = 'running' ORDER BY run, task"),
          select<CursorRecord>(""),
          select<Baseline>("WHERE seconds <> '[]' OR parts <> '[]' OR habits <> '{}'"),
          select<BackfillRecord>("WHERE ended_at IS NULL ORDER BY id"),
          select<BackfillPlan>("JOIN backfills USING (id) WHERE ended_at IS NULL ORDER BY id"),
          select<SinceMarks>("WHERE marks <> '{}'"),
          select<Span>(""),
          select<FolderTree>("")};
}

/// `results` begins with those of `select_scheduling_state`, as `Rows` or as anything else that `rows_as` takes.
template <class Results>
Snapshot scheduling_state_from(const Results& results) {
  Snapshot snapshot{.trees = rows_as<FolderTree>(results[12]),
                    .cursors = rows_as<CursorRecord>(results[6]),
                    .since_marks = rows_as<SinceMarks>(results[10]),
                    .spans = rows_as<Span>(results[11]),
                    .baselines = rows_as<Baseline>(results[7])};
  read_cell(results[0].cell(0, 0), snapshot.counters.last_run);
  read_cell(results[0].cell(0, 1), snapshot.counters.last_serial);
  read_cell(results[0].cell(0, 2), snapshot.counters.last_incident);
  read_cell(results[0].cell(0, 3), snapshot.counters.boot);
  std::map<VersionId, DagPtr> versions;
  for (VersionRecord& version : rows_as<VersionRecord>(results[1]))
    versions.emplace(version.id, std::move(version.dag));
  for (const DagRecord& dag : rows_as<DagRecord>(results[2])) {
    snapshot.dags.push_back({dag, dag.version ? versions.at(*dag.version) : nullptr});
  }
  std::vector<BackfillPlan> plans = rows_as<BackfillPlan>(results[9]);
  for (const BackfillRecord& backfill : rows_as<BackfillRecord>(results[8]))
    snapshot.backfills.push_back({backfill, std::move(plans.at(snapshot.backfills.size()).slots)});
  std::map<RunId, StoredRun> runs;
  for (const RunRecord& run : rows_as<RunRecord>(results[3])) {
    StoredRun& stored = runs[run.id] = {run, versions.at(run.version)};
    for (const auto& [id, callee] : run.callees)
      stored.callee_definitions[callee.version] = versions.at(callee.version);
  }
  for (int row = 0; row < static_cast<int>(results[4].size()); ++row) {
    auto task = row_as<TaskRecord>(results[4], row);
    runs.at(task.run).tasks.push_back(std::move(task));
  }
  for (AttemptRecord& attempt : rows_as<AttemptRecord>(results[5])) {
    if (const auto run = runs.find(attempt.run); run != runs.end()) run->second.attempts.push_back(std::move(attempt));
  }
  snapshot.runs.reserve(runs.size());
  for (auto& [id, run] : runs) snapshot.runs.push_back(std::move(run));
  return snapshot;
}

}  // namespace dagward::store
