#include "daemon/publishing/change_publisher.hpp"

namespace dagward::daemon {

void ChangePublisher::opened(const Snapshot& snapshot) {
  dags_of_runs_.clear();
  for (const StoredRun& run : snapshot.runs) dags_of_runs_[run.record.id] = run.record.dag;
  untold_ = {};
  anything_may_have_changed();
}

void ChangePublisher::storing(const Changes& changes) {
  ChangeNotice news{.all = !changes.renames.empty(), .incidents = !changes.incidents.empty()};
  const auto note_dags = [&](const auto& rows) {
    for (const auto& row : rows) {
      if (!row.dag.empty()) news.dags.insert(row.dag);
    }
  };
  note_dags(changes.runs);
  note_dags(changes.backfills);
  note_dags(changes.cursors);
  note_dags(changes.missed);
  note_dags(changes.spans);
  note_dags(changes.actions);
  note_dags(changes.incidents);
  for (const DagRecord& dag : changes.dags) news.dags.insert(dag.id);

  for (const TaskRecord& task : changes.tasks) news.runs.insert(task.run);
  for (const AttemptRecord& attempt : changes.attempts) news.runs.insert(attempt.run);
  for (const Action& action : changes.actions) {
    if (action.run) news.runs.insert(*action.run);
  }
  for (const RunRecord& run : changes.runs) {
    news.runs.insert(run.id);
    dags_of_runs_[run.id] = run.dag;
    if (run.ended_at) dags_of_runs_.erase(run.id);
  }
  for (const Rename& rename : changes.renames) {
    for (auto& [run, dag] : dags_of_runs_) {
      if (dag == rename.from && run <= rename.last_run) dag = rename.to;
    }
  }
  for (const RunId run : news.runs) {
    if (const auto found = dags_of_runs_.find(run); found != dags_of_runs_.end()) news.dags.insert(found->second);
  }
  untold_.add(news);
}

}  // namespace dagward::daemon
