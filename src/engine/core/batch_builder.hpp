#pragma once

#include <map>
#include <set>

#include "dagward/engine/batch.hpp"

namespace dagward::engine {

/// Gathers the next batch. A row that is saved twice is stored once, as it was last saved.
class BatchBuilder {
 public:
  explicit BatchBuilder(Counters counters) : counters_(std::move(counters)) {}

  RunId next_run_id() { return ++counters_.last_run; }
  std::int64_t next_serial() { return ++counters_.last_serial; }
  IncidentId next_incident_id() { return ++counters_.last_incident; }
  [[nodiscard]] IncidentId last_incident() const { return counters_.last_incident; }
  [[nodiscard]] const std::string& boot() const { return counters_.boot; }

  VersionId add_version(DagPtr dag);
  void save(const DagRecord& row) { dags_[row.id] = row; }
  void save(const FolderTree& row) { trees_[row.folder] = row; }
  void save(const RunRecord& row) { runs_[row.id] = row; }
  void add(FirstRecords records) { appended_.first_records.push_back(std::move(records)); }
  void save(const TaskRecord& row);
  /// Deletes a record that has had no attempt.
  void drop(TaskKey task) { dropped_tasks_.insert(task); }
  /// Saves only `cursor_write` and `cursor_revision`. The rest of the task's record must have been saved already.
  void save_cursor_write(const TaskRecord& row);
  void save(SinceMarks row) { since_marks_[row.dag] = std::move(row); }
  void save(const AttemptRecord& row) { attempts_[row.key()] = row; }
  void save(const CursorRecord& row) { cursors_[{row.dag, row.name}] = row; }
  void save(const MissedSlots& row) { missed_[row.id] = row; }
  void save(const Span& row) { spans_[{row.dag, row.start}] = row; }
  void save(const SeenFile& row) { files_[{row.dag, row.path}] = row; }
  void save(const Baseline& row) { baselines_[{row.dag, row.task}] = row; }
  void save(const BackfillRecord& row) { backfills_[row.id] = row; }
  void add(BackfillPlan plan) { appended_.plans.push_back(std::move(plan)); }
  void save(const Incident& row);
  void add(Message message);
  void forget_message(std::int64_t id) { appended_.delivered.push_back(id); }
  /// Makes the batch a commit even if no row has changed.
  void force_commit() { must_commit_ = true; }
  void add(CursorChange change) { appended_.cursor_changes.push_back(std::move(change)); }
  const Rename& add_rename(const std::string& from, const std::string& to) {
    return appended_.renames.emplace_back(from, to, counters_.last_run, counters_.last_serial);
  }
  void add(Action action);

  Effects& effects() { return effects_; }
  void log(Notice::Level level, std::string text) { effects_.notices.push_back({level, std::move(text)}); }

  Batch take();

 private:
  Counters counters_;
  std::map<std::string, DagRecord> dags_;
  std::map<std::string, FolderTree> trees_;
  std::map<RunId, RunRecord> runs_;
  std::map<TaskKey, std::size_t> tasks_;  ///< Each saved task's position in `appended_.tasks`.
  std::set<TaskKey> dropped_tasks_;
  std::map<TaskKey, CursorWriteChange> cursor_writes_;
  std::map<std::string, SinceMarks> since_marks_;
  std::map<AttemptKey, AttemptRecord> attempts_;
  std::map<std::pair<std::string, std::string>, CursorRecord> cursors_;
  std::map<std::int64_t, MissedSlots> missed_;
  std::map<std::pair<std::string, Time>, Span> spans_;
  std::map<std::pair<std::string, std::string>, SeenFile> files_;
  std::map<std::pair<std::string, std::string>, Baseline> baselines_;
  std::map<BackfillId, BackfillRecord> backfills_;
  std::map<IncidentId, Incident> incidents_;
  bool must_commit_ = false;
  Changes appended_;
  Effects effects_;
};

}  // namespace dagward::engine
