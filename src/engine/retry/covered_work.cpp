#include "engine/retry/covered_work.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/model/text.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

/// Every task gets the variable, but a job that reads only its own interval does need each failed run to be retried.
/// The file's text is all that tells the two apart.
bool names_since(const Task& task) {
  const auto has_name = [](const std::string& text) { return text.contains("DAGWARD_SINCE"); };
  return has_name(task.script) || std::ranges::any_of(task.argv, has_name);
}

/// Whether the record holds a cursor value that waits for the tasks downstream. No later run goes back before a
/// checkpoint, so what follows a task with one is still owed.
bool holds_fetched_data(const TaskRecord& record) {
  const bool is_unwritten = record.cursor_write == CursorWrite::HeldBack || record.cursor_write == CursorWrite::Dropped;
  return is_unwritten && record.outputs.contains("cursor") && !record.outputs.contains("checkpoint");
}

/// Returns the DAG's active runs that have read their cursors and their `DAGWARD_SINCE`, or are about to.
std::vector<const Run*> started_runs(const ActiveRuns& runs, const std::string& dag) {
  std::vector<const Run*> started;
  for (const RunId id : runs.of_dag(dag).running) started.push_back(&runs.at(id));
  for (const RunId id : runs.of_dag(dag).queued) {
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

Answer<> check_not_covered(const StoredRun& run, const TasksToRerun& chosen, const CursorStore& cursors,
                           const SinceTracker& since, const ActiveRuns& runs) {
  const std::vector<Task>& specs = run.definition->tasks;
  const std::vector<const Run*> others = started_runs(runs, run.record.dag);
  std::vector<std::optional<std::string>> cursor_cover(specs.size());
  for (const TaskRecord& record : run.tasks) {
    // A task that runs again reads its cursor anew.
    if (!chosen[record.index] && holds_fetched_data(record) && !cursor_cover[record.spec()])
      cursor_cover[record.spec()] = cover_by_cursor(run.record.dag, record, cursors, others);
  }
  std::vector<bool> follows_since(specs.size());
  for (const TaskIndex task : topological_order(*run.definition, successors_of(*run.definition))) {
    follows_since[task] = names_since(specs[task]);
    for (const TaskIndex need : specs[task].needs) {
      follows_since[task] = follows_since[task] || follows_since[need];
      if (!cursor_cover[task]) cursor_cover[task] = cursor_cover[need];
    }
  }
  for (const TaskRecord& record : run.tasks) {
    const TaskIndex task = record.spec();
    if (!chosen[record.index] || is_handler(specs[task])) continue;
    const auto need =
        std::ranges::find_if(specs[task].needs, [&](TaskIndex each) { return cursor_cover[each].has_value(); });
    auto cover = need == specs[task].needs.end() ? std::nullopt : cursor_cover[*need];
    if (!cover && follows_since[task]) cover = cover_by_since(run, record, since, others);
    if (!cover) continue;
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("a retry of run {0} would load data twice: {1}\nLater runs load whatever is left. To run "
                              "{2} again all the same: dagward retry {0} --from {3}",
                              run.record.id, *cover, record.id, shell_word(record.id)));
  }
  return {};
}

}  // namespace dagward::engine
