#include "support/memory_store.hpp"

#include <algorithm>
#include <stdexcept>

namespace dagward::test {
namespace {

void require(bool holds, const char* constraint) {
  if (!holds) throw std::logic_error(std::string("the database would refuse this: ") + constraint);
}

}  // namespace

void MemoryStore::apply(const Changes& changes) {
  counters = changes.counters;
  for (const VersionRecord& row : changes.versions) versions[row.id] = row.dag;
  for (const DagRecord& row : changes.dags) {
    require(!row.version || versions.contains(*row.version), "a DAG's version exists");
    dags[row.id] = row;
  }
  for (const FolderTree& row : changes.trees) {
    trees.erase(row.folder);
    if (row.tree) trees[row.folder] = *row.tree;
  }
  for (const BackfillRecord& row : changes.backfills) backfills[row.id].record = row;
  for (const BackfillPlan& row : changes.plans) backfills.at(row.id).slots = row.slots;
  for (const RunRecord& row : changes.runs) {
    require(dags.contains(row.dag) && versions.contains(row.version), "a run's DAG and version exist");
    require(row.ended_at.has_value() == has_ended(row.state), "a run ends with its state");
    const auto has_same_slot = [&](const auto& other) {
      return other.second.scheduled_by == row.scheduled_by && other.second.interval_end == row.interval_end;
    };
    require(runs.contains(row.id) || !row.scheduled_by || std::ranges::none_of(runs, has_same_slot), "one run a slot");
    runs[row.id] = row;
  }
  for (const FirstRecords& records : changes.first_records) {
    require(runs.contains(records.run), "a task's run exists");
    records.make([&](const TaskRecord& row) {
      require(tasks.try_emplace({row.run, row.index}, row).second, "a run is new only once");
    });
  }
  for (const TaskRecord& row : changes.tasks) {
    require(runs.contains(row.run), "a task's run exists");
    tasks[{row.run, row.index}] = row;
  }
  for (const TaskKey key : changes.dropped_tasks) tasks.erase(key);
  for (const CursorWriteChange& row : changes.cursor_writes) {
    TaskRecord& task = tasks.at({row.run, row.index});
    task.cursor_revision = row.cursor_revision;
    task.cursor_write = row.cursor_write;
  }
  for (const SinceMarks& row : changes.since_marks) {
    require(dags.contains(row.dag), "the DAG of marks exists");
    since_marks[row.dag] = row;
  }
  for (const AttemptRecord& row : changes.attempts) {
    require(row.ended_at.has_value() == has_ended(row.state), "an attempt ends with its state");
    const auto earlier = attempts.find({row.run, row.task, row.number - 1});
    require(earlier == attempts.end() || has_ended(earlier->second.state), "one live attempt a task");
    attempts[row.key()] = row;
  }
  for (const CursorRecord& row : changes.cursors) {
    require(dags.contains(row.dag), "a cursor's DAG exists");
    cursors[{row.dag, row.name}] = row;
  }
  for (const MissedSlots& row : changes.missed) missed[row.id] = row;
  for (const Span& row : changes.spans) {
    require(dags.contains(row.dag) && row.start <= row.end, "a span is of a DAG, and does not end before it starts");
    spans[{row.dag, row.start}] = row;
    if (row.end == row.start) spans.erase({row.dag, row.start});
  }
  for (const SeenFile& row : changes.files) {
    require(dags.contains(row.dag), "a seen file's DAG exists");
    files[{row.dag, row.path}] = row;
    if (row.version.empty()) files.erase({row.dag, row.path});
  }
  std::ranges::copy(changes.cursor_changes, std::back_inserter(cursor_changes));
  std::ranges::copy(changes.actions, std::back_inserter(actions));
  for (const Baseline& row : changes.baselines) {
    require(dags.contains(row.dag), "a baseline's DAG exists");
    baselines[{row.dag, row.task}] = row;
  }
  for (const Incident& row : changes.incidents) incidents[row.id] = row;
  for (const Message& row : changes.messages) messages[row.id] = row;
  for (const std::int64_t id : changes.delivered) messages.erase(id);
  for (const Rename& rename : changes.renames) {
    const auto move = [&](std::string& dag, bool is_earlier) {
      dag = is_earlier && dag == rename.from ? rename.to : dag;
    };
    for (auto& [id, row] : runs) move(row.dag, id <= rename.last_run);
    for (auto& [id, row] : backfills) move(row.record.dag, id <= rename.last_serial);
    for (auto& [id, row] : missed) move(row.dag, id <= rename.last_serial);
    for (CursorChange& row : cursor_changes) move(row.dag, row.revision <= rename.last_serial);
  }
}

Snapshot MemoryStore::snapshot() const {
  Snapshot snapshot{.counters = counters};
  for (const auto& [id, dag] : dags) snapshot.dags.push_back({dag, dag.version ? versions.at(*dag.version) : nullptr});
  for (const auto& [id, record] : runs) {
    if (has_ended(record.state)) continue;
    StoredRun& stored = snapshot.runs.emplace_back(run(id));
    std::erase_if(stored.attempts, [](const AttemptRecord& each) { return has_ended(each.state); });
    for (const auto& [dag, callee] : record.callees)
      stored.callee_definitions[callee.version] = versions.at(callee.version);
  }
  for (const auto& [folder, tree] : trees) snapshot.trees.push_back({folder, tree});
  for (const auto& [id, backfill] : backfills) {
    if (!backfill.record.ended_at) snapshot.backfills.push_back(backfill);
  }
  for (const auto& [key, cursor] : cursors) snapshot.cursors.push_back(cursor);
  for (const auto& [id, marks] : since_marks) snapshot.since_marks.push_back(marks);
  for (const auto& [key, span] : spans) snapshot.spans.push_back(span);
  for (const auto& [key, file] : files) snapshot.files.push_back(file);
  for (const auto& [key, baseline] : baselines) {
    if (!baseline.seconds.empty() || !baseline.parts.empty() || baseline.habits != Habits())
      snapshot.baselines.push_back(baseline);
  }
  for (const auto& [id, incident] : incidents) {
    if (!incident.resolved_at) snapshot.incidents.push_back(incident);
  }
  for (const auto& [id, message] : messages) snapshot.messages.push_back(message);
  return snapshot;
}

StoredRun MemoryStore::run(RunId id) const {
  StoredRun stored{runs.at(id), versions.at(runs.at(id).version)};
  for (auto row = tasks.lower_bound({id}); row != tasks.lower_bound({id + 1}); ++row)
    stored.tasks.push_back(row->second);
  for (auto row = attempts.lower_bound({id}); row != attempts.lower_bound({id + 1}); ++row)
    stored.attempts.push_back(row->second);
  return stored;
}

}  // namespace dagward::test
