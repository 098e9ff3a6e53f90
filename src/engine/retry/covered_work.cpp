#include "engine/retry/covered_work.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/catalog/called_tasks.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

/// What a task's data depends on, in the task itself and in those upstream of it.
struct Upstream {
  bool has_since_reader = false;
  std::optional<std::string> cursor_cover;
};

/// Whether the record holds a cursor value that waits for the tasks downstream. No later run goes back before a
/// checkpoint, so what follows a task with one is still owed.
bool holds_fetched_data(const TaskRecord& record) {
  const bool is_unwritten = record.cursor_write == CursorWrite::HeldBack || record.cursor_write == CursorWrite::Dropped;
  return is_unwritten && record.outputs.contains("cursor") && !record.outputs.contains("checkpoint");
}

/// Returns the DAG's active runs that have read their cursors and their `DAGWARD_SINCE`, or are about to.
std::vector<const Run*> started_runs(const ActiveRuns& runs, const std::string& dag) {
  std::vector<const Run*> started;
  for (const RunId id : runs.of_dag(dag).all()) {
    if (runs.at(id).record.started_at) started.push_back(&runs.at(id));
  }
  return started;
}

/// Says what has become of the data that the record's task fetched, if it no longer waits for this run alone.
std::optional<std::string> cover_by_cursor(const std::string& dag, const TaskRecord& record, const CursorStore& cursors,
                                           const std::vector<const Run*>& others) {
  const CursorRecord cursor = cursors.get(dag, record.cursor_name);
  if (cursor.value && cursor.value != record.cursor_read)
    return fmt::format("the cursor {} has moved since {} read it", record.cursor_name, record.id);
  const auto other = std::ranges::find_if(others, &Run::uses_cursors);
  if (other == others.end()) return std::nullopt;
  return fmt::format("run {} has not ended, and reads from the same cursor {}", (*other)->record.id,
                     record.cursor_name);
}

std::optional<std::string> cover_by_since(const StoredRun& run, const TaskRecord& record, const SinceTracker& since,
                                          const std::vector<const Run*>& others) {
  if (!run.record.since || !moves_since(run.record, *run.definition)) return std::nullopt;
  // An allowed skip passes its span itself, and no later run loads that span.
  if (record.state == TaskState::Skipped && run.definition->tasks[record.spec()].allow_skip) return std::nullopt;
  if (since.has_passed(run.record, *run.definition, record))
    return fmt::format("another run has since moved the DAGWARD_SINCE of {}", record.id);
  const auto other = std::ranges::find_if(others, [&](const Run* each) {
    return moves_since(each->record, *each->definition) && each->record.since &&
           each->record.since < run.record.interval_end && run.record.since < each->record.interval_end;
  });
  if (other == others.end()) return std::nullopt;
  return fmt::format("run {} has not ended, and reads the same span from DAGWARD_SINCE", (*other)->record.id);
}

}  // namespace

std::optional<CoveredTask> find_covered_task(const StoredRun& run, const TasksToRerun& chosen,
                                             const CursorStore& cursors, const SinceTracker& since,
                                             const ActiveRuns& runs, const DagRegistry& dags) {
  const std::vector<Task>& specs = run.definition->tasks;
  const std::vector<const Run*> others = started_runs(runs, run.record.dag);
  std::vector<Upstream> upstreams(specs.size());
  std::vector<std::optional<std::string>> own_covers(specs.size());
  for (const TaskRecord& record : run.tasks) {
    // A task that runs again reads its cursor anew.
    if (!chosen[record.index] && holds_fetched_data(record) && !own_covers[record.spec()])
      own_covers[record.spec()] = cover_by_cursor(run.record.dag, record, cursors, others);
  }
  for (const TaskIndex task : topological_order(*run.definition, successors_of(*run.definition))) {
    Upstream& upstream = upstreams[task];
    upstream.has_since_reader = any_task_or_callee({&specs[task], 1}, dags, reads_since);
    for (const TaskIndex need : specs[task].needs) {
      upstream.has_since_reader = upstream.has_since_reader || upstreams[need].has_since_reader;
      if (!upstream.cursor_cover)
        upstream.cursor_cover = own_covers[need] ? own_covers[need] : upstreams[need].cursor_cover;
    }
  }
  for (const TaskRecord& record : run.tasks) {
    if (!chosen[record.index] || !record.is_listed() || is_handler(specs[record.spec()])) continue;
    const Upstream& upstream = upstreams[record.spec()];
    auto cover = upstream.cursor_cover;
    if (!cover && upstream.has_since_reader) cover = cover_by_since(run, record, since, others);
    if (cover) return CoveredTask{record.index, std::move(*cover)};
  }
  return std::nullopt;
}

}  // namespace dagward::engine
