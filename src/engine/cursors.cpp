#include "cursors.hpp"

#include <fmt/core.h>

#include <ranges>

#include "dagward/model/cursor.hpp"
#include "fanout.hpp"
#include "frozen.hpp"
#include "work_done.hpp"

namespace dagward::engine {
namespace {

CursorRecord stored_cursor(const DagState& dag, const std::string& name) {
  const auto found = dag.cursors.find(name);
  return found == dag.cursors.end() ? CursorRecord{} : found->second;
}

void write_cursor(State& state, Run& run, TaskRecord& task, const std::string& value, CursorSource source) {
  const CursorRecord current = stored_cursor(*run.dag, task.cursor_name);
  if (current.revision != task.cursor_revision) {
    if (std::exchange(task.cursor_write, CursorWrite::Dropped) == CursorWrite::Dropped) return;
    state.ledger.note(Notice::Level::Warning,
                      fmt::format("run {} of {}: its value for the cursor {} is dropped, as someone else has moved it",
                                  run.record.id, run.record.dag, task.cursor_name));
    return;
  }
  task.cursor_write = CursorWrite::Written;
  if (current.value.value_or(task.cursor_read) == value) return;
  task.cursor_revision =
      store_cursor(state, *run.dag, {.name = task.cursor_name, .value = value, .source = source, .run = run.record.id},
                   run.spec(task.index).shards);
}

/// A worker checks this only after an exit with 0.
bool is_in_order(const Task& spec, const TaskRecord& task) {
  const auto order = spec.cursor ? spec.cursor->order : std::nullopt;
  const std::string& value = task.outputs.at("cursor");
  return !cursor_problem(order, value) && !(order && steps_back(*order, task.cursor_read, value));
}

void write_if_pending(State& state, Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.cursor_write != CursorWrite::Pending || !is_done(run, task)) return;
  if (record.state == TaskState::Skipped && !is_in_order(run.spec(task), record)) return;
  write_cursor(state, run, record, record.outputs.at("cursor"), CursorSource::Cursor);
  state.ledger.save_cursor_write(record);
}

/// All that follows the task is proven.
void write_own_cursors(State& state, Run& run, TaskIndex task) {
  const auto group = run.groups.find(task);
  if (group == run.groups.end()) return write_if_pending(state, run, task);
  for (const TaskIndex instance : group->second.instances) write_if_pending(state, run, instance);
}

}  // namespace

void read_cursor(Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  CursorSpec spec = run.uses_cursors ? run.spec(task).cursor.value_or(CursorSpec{}) : CursorSpec{};
  if (!spec.name.empty()) spec.name += part_of_name(record.id);
  const CursorRecord current = stored_cursor(*run.dag, spec.name);
  record.cursor_name = spec.name;
  record.cursor_read = current.value.value_or(spec.initial);
  record.cursor_revision = current.revision;
  record.cursor_write.reset();
}

void write_checkpoint(State& state, Run& run, TaskIndex task, const std::string& value) {
  TaskRecord& record = run.tasks[task].record;
  if (!record.cursor_name.empty()) write_cursor(state, run, record, value, CursorSource::Checkpoint);
}

void settle_cursors(State& state, Run& run, TaskIndex task) {
  TaskRecord& ended = run.tasks[task].record;
  if (!ended.cursor_name.empty() && ended.outputs.contains("cursor")) ended.cursor_write = CursorWrite::Pending;
  if (run.tasks[ended.spec()].unproven_successors == 0) write_if_pending(state, run, task);
  if (ended.part_of || !is_proven(run, task)) return;
  for (std::vector<TaskIndex> proven{task}; !proven.empty();) {
    const TaskIndex next = proven.back();
    proven.pop_back();
    for (const TaskIndex need : run.spec(next).needs) {
      TaskProgress& above = run.tasks[need];
      if (--above.unproven_successors > 0) continue;
      write_own_cursors(state, run, need);
      if (above.done && !above.unneeded) proven.push_back(need);
    }
  }
}

void roll_back_checkpoints(State& state, Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.cursor_write != CursorWrite::Written) return;
  write_cursor(state, run, record, record.cursor_read, CursorSource::Rollback);
  record.cursor_write = CursorWrite::HeldBack;
}

void hold_back_cursors(State& state, DagState& dag, StoredRun& run) {
  for (TaskRecord& task : run.tasks) {
    if (task.cursor_name.empty()) continue;
    if (task.cursor_write == CursorWrite::Pending) {
      task.cursor_write = CursorWrite::HeldBack;
      state.ledger.save_cursor_write(task);
    }
    if (run.record.state != RunState::Success && run.record.state != RunState::Skipped) continue;
    CursorRecord cursor = stored_cursor(dag, task.cursor_name);
    // A run that found nothing new holds nothing back.
    const auto reported = task.outputs.find("cursor");
    const bool holds_back = task.cursor_write == CursorWrite::HeldBack && reported != task.outputs.end() &&
                            reported->second != cursor.value.value_or(task.cursor_read);
    if (!holds_back && cursor.held_back == 0) continue;
    cursor.dag = dag.record.id;
    cursor.name = task.cursor_name;
    cursor.held_back = holds_back ? cursor.held_back + 1 : 0;
    state.ledger.save(dag.cursors[cursor.name] = cursor);
  }
}

void count_unproven_successors(State& state, Run& run, const std::vector<TaskIndex>& needs_first) {
  for (const TaskIndex task : std::views::reverse(needs_first)) {
    if (run.tasks[task].unproven_successors == 0) write_own_cursors(state, run, task);
    if (is_proven(run, task)) continue;
    for (const TaskIndex need : run.spec(task).needs) ++run.tasks[need].unproven_successors;
  }
}

std::int64_t store_cursor(State& state, DagState& dag, CursorChange change, int shards) {
  const std::int64_t revision = state.ledger.next_serial();
  change.revision = revision;
  change.dag = dag.record.id;
  change.at = state.now.wall;
  state.ledger.save(dag.cursors[change.name] = {change.dag, change.name, change.value, revision, change.at, 0, shards});
  note_cursor_change(state, dag, change.name);
  state.ledger.add(std::move(change));
  return revision;
}

}  // namespace dagward::engine
