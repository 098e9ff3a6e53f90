#include "engine/core/batch_builder.hpp"

namespace dagward::engine {
namespace {

template <class Key, class Row>
std::vector<Row> take_rows(std::map<Key, Row>& saved) {
  std::vector<Row> rows;
  rows.reserve(saved.size());
  while (!saved.empty()) rows.push_back(std::move(saved.extract(saved.begin()).mapped()));
  return rows;
}

}  // namespace

VersionId BatchBuilder::add_version(DagPtr dag) {
  return appended_.versions.emplace_back(VersionRecord{next_serial(), std::move(dag)}).id;
}

void BatchBuilder::add(Action action) {
  action.id = next_serial();
  appended_.actions.push_back(std::move(action));
}

void BatchBuilder::save(const TaskRecord& row) {
  const auto [place, is_new] = tasks_.try_emplace({row.run, row.index}, appended_.tasks.size());
  (is_new ? appended_.tasks.emplace_back() : appended_.tasks[place->second]) = row;
  cursor_writes_.erase({row.run, row.index});
  dropped_tasks_.erase({row.run, row.index});
}

void BatchBuilder::save_cursor_write(const TaskRecord& row) {
  if (const auto place = tasks_.find({row.run, row.index}); place != tasks_.end()) {
    appended_.tasks[place->second].cursor_revision = row.cursor_revision;
    appended_.tasks[place->second].cursor_write = row.cursor_write;
  } else {
    cursor_writes_[{row.run, row.index}] = {row.run, row.index, row.cursor_revision, row.cursor_write};
  }
}

void BatchBuilder::save(const Incident& row) {
  counters_.last_incident = std::max(counters_.last_incident, row.id);
  incidents_[row.id] = row;
}

void BatchBuilder::add(Message message) {
  message.id = next_serial();
  appended_.messages.push_back(message);
  effects_.messages.push_back(std::move(message));
}

Batch BatchBuilder::take() {
  Batch batch{.effects = std::exchange(effects_, {})};
  // Versions, plans, first records, dropped tasks, cursor changes, messages and renames need no test, since none is
  // added without another row.
  if (!std::exchange(must_commit_, false) && dags_.empty() && trees_.empty() && runs_.empty() && tasks_.empty() &&
      attempts_.empty() && cursors_.empty() && missed_.empty() && baselines_.empty() && incidents_.empty() &&
      backfills_.empty() && cursor_writes_.empty() && since_marks_.empty() && spans_.empty() && files_.empty() &&
      appended_.actions.empty() && appended_.delivered.empty()) {
    return batch;
  }
  Changes& changes = batch.changes.emplace(std::exchange(appended_, {}));
  changes.counters = counters_;
  changes.dags = take_rows(dags_);
  changes.trees = take_rows(trees_);
  changes.backfills = take_rows(backfills_);
  changes.runs = take_rows(runs_);
  tasks_.clear();
  changes.dropped_tasks.assign(dropped_tasks_.begin(), dropped_tasks_.end());
  if (!dropped_tasks_.empty())
    std::erase_if(changes.tasks, [&](const TaskRecord& row) { return dropped_tasks_.contains({row.run, row.index}); });
  dropped_tasks_.clear();
  changes.cursor_writes = take_rows(cursor_writes_);
  changes.since_marks = take_rows(since_marks_);
  changes.attempts = take_rows(attempts_);
  changes.cursors = take_rows(cursors_);
  changes.missed = take_rows(missed_);
  changes.spans = take_rows(spans_);
  changes.files = take_rows(files_);
  changes.baselines = take_rows(baselines_);
  changes.incidents = take_rows(incidents_);
  return batch;
}

}  // namespace dagward::engine
