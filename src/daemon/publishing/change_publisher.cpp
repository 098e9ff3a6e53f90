#include "daemon/publishing/change_publisher.hpp"

#include "dagward/os/machine.hpp"

namespace dagward::daemon {

ChangePublisher::ChangePublisher(os::Loop& loop, std::function<void(const ChangeNotice&)> tell)
    : tell_(std::move(tell)), end_timer_(loop, [this] { tell_of_ends(); }) {}

void ChangePublisher::opened(const Snapshot& snapshot) {
  dags_of_runs_.clear();
  for (const StoredRun& run : snapshot.runs) dags_of_runs_[run.record.id] = run.record.dag;
  for (const StoredDag& dag : snapshot.dags) expect_end(dag.record.id, dag.record.silenced_until);
  for (const Incident& incident : snapshot.incidents) expect_end(incident.dag, incident.acked_until);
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
  for (const DagRecord& dag : changes.dags) {
    news.dags.insert(dag.id);
    expect_end(dag.id, dag.silenced_until);
  }
  for (const Incident& incident : changes.incidents) expect_end(incident.dag, incident.acked_until);
  // Each incident says whether its DAG is silenced, and a silence need not change the incident's own row.
  news.incidents = news.incidents || std::ranges::count(changes.actions, "silence", &Action::verb) > 0;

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

void ChangePublisher::folder_read(const std::vector<DagView>& dags) const {
  ChangeNotice news;
  for (const DagView& dag : dags) {
    if (!dag.record.error.empty()) news.dags.insert(dag.record.id);
  }
  tell_(news);
}

void ChangePublisher::expect_end(const std::string& dag, std::optional<Time> end) {
  if (end && *end > os::now().wall && ends_.emplace(*end, dag).second) end_timer_.set(ends_.begin()->first);
}

void ChangePublisher::tell_of_ends() {
  ChangeNotice news;
  while (!ends_.empty() && ends_.begin()->first <= os::now().wall) {
    std::string dag = ends_.extract(ends_.begin()).value().second;
    if (!dag.empty()) news.dags.insert(std::move(dag));
    news.incidents = true;
  }
  end_timer_.set(ends_.empty() ? std::nullopt : std::optional(ends_.begin()->first));
  tell_(news);
}

}  // namespace dagward::daemon
