#include "ledger.hpp"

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

VersionId Ledger::add_version(DagPtr dag) {
  return appended_.versions.emplace_back(VersionRecord{next_serial(), std::move(dag)}).id;
}

void Ledger::add(Action action) {
  action.id = next_serial();
  appended_.actions.push_back(std::move(action));
}

Batch Ledger::take() {
  Batch batch{.effects = std::exchange(effects_, {})};
  // Versions, cursor changes and renames each come with a row of one of these.
  if (dags_.empty() && runs_.empty() && tasks_.empty() && attempts_.empty() && cursors_.empty() && missed_.empty() &&
      appended_.actions.empty()) {
    return batch;
  }
  Changes& changes = batch.changes.emplace(std::exchange(appended_, {}));
  changes.counters = counters_;
  changes.dags = take_rows(dags_);
  changes.runs = take_rows(runs_);
  changes.tasks = take_rows(tasks_);
  changes.attempts = take_rows(attempts_);
  changes.cursors = take_rows(cursors_);
  changes.missed = take_rows(missed_);
  return batch;
}

}  // namespace dagward::engine
