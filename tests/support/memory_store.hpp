#pragma once

#include <map>

#include "dagward/model/records.hpp"

namespace dagward::test {

/// Stands in for the database in tests of the engine on a simulated clock. `apply` throws where one of the database's
/// constraints would refuse the changes.
struct MemoryStore {
  void apply(const Changes& changes);
  [[nodiscard]] Snapshot snapshot() const;
  [[nodiscard]] StoredRun run(RunId id) const;
  [[nodiscard]] const Dag& definition(RunId id) const { return *versions.at(runs.at(id).version); }

  Counters counters;
  std::map<VersionId, DagPtr> versions;
  std::map<std::string, DagRecord> dags;
  std::map<std::string, Tree> trees;
  std::map<BackfillId, StoredBackfill> backfills;
  std::map<RunId, RunRecord> runs;
  std::map<TaskKey, TaskRecord> tasks;
  std::map<AttemptKey, AttemptRecord> attempts;
  std::map<std::pair<std::string, std::string>, CursorRecord> cursors;
  std::vector<CursorChange> cursor_changes;
  std::map<std::string, SinceMarks> since_marks;
  std::map<std::int64_t, MissedSlots> missed;
  std::map<std::pair<std::string, Time>, Span> spans;
  std::map<std::pair<std::string, std::string>, SeenFile> files;
  std::vector<Action> actions;
  std::map<std::pair<std::string, std::string>, Baseline> baselines;
  std::map<IncidentId, Incident> incidents;
  std::map<std::int64_t, Message> messages;
};

}  // namespace dagward::test
