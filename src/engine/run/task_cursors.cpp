#include "engine/run/task_cursors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "dagward/model/cursor.hpp"
#include "engine/cursors/baselines.hpp"
#include "engine/graph/work_done.hpp"

namespace dagward::engine {
namespace {

/// Whether the reported value fits the cursor's `order`. A worker checks that only after an exit with 0.
bool is_in_order(const Task& spec, const TaskRecord& task) {
  const auto order = spec.extras->cursor ? spec.extras->cursor->order : std::nullopt;
  const std::string& value = task.outputs.at("cursor");
  return !cursor_problem(order, value) && !(order && steps_back(*order, task.cursor_read, value));
}

std::span<const TaskIndex> instances_of(const Run& run, TaskIndex task) {
  const auto group = run.groups.find(task);
  return group == run.groups.end() ? std::span<const TaskIndex>() : group->second.instances;
}

/// Calls `visit` for each need of a task, or for the source of a follower's instance, with the skips that go up there.
void each_edge_above(const Run& run, TaskIndex task, const auto& visit) {
  const Task& spec = run.spec(task);
  const TaskRecord& record = run.tasks[task].record;
  if (record.part_of) {
    if (spec.each) visit(run.source_of(task), true, skips_passed_up(run, task));
    return;
  }
  const SkipsBelow skips = skips_passed_up(run, task);
  for (const TaskIndex need : spec.needs) {
    // The skips of a follower's instances have gone to their own sources, and do not concern the other items.
    const bool is_source = need == spec.each;
    visit(need, is_source, is_source && record.instances > 0 ? SkipsBelow() : skips);
  }
}

}  // namespace

void TaskCursors::write(const Run& run, TaskRecord& task, const std::string& value, CursorSource source) {
  const CursorRecord current = cursors_.get(run.record.dag, task.cursor_name);
  if (current.revision != task.cursor_revision) {
    if (std::exchange(task.cursor_write, CursorWrite::Dropped) == CursorWrite::Dropped) return;
    context_.batch.log(Notice::Level::Warning,
                       fmt::format("run {} of {}: its value for the cursor {} is dropped, as someone else has moved it",
                                   run.record.id, run.record.dag, task.cursor_name));
    return;
  }
  task.cursor_write = CursorWrite::Written;
  if (current.value.value_or(task.cursor_read) == value) return;
  task.cursor_revision = cursors_.move(
      {.dag = run.record.dag, .name = task.cursor_name, .value = value, .source = source, .run = run.record.id},
      run.spec(task.index).shards);
}

void TaskCursors::write_if_pending(Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.cursor_write != CursorWrite::Pending || !run.tasks[task].done || was_left_unloaded(run, task)) return;
  if (record.state == TaskState::Skipped && !is_in_order(run.spec(task), record)) return;
  write(run, record, record.outputs.at("cursor"), CursorSource::Cursor);
  context_.batch.save_cursor_write(record);
}

// It adds the task or instance to `proven` if it has become so by this.
void TaskCursors::look_again(Run& run, TaskIndex task, std::vector<TaskIndex>& proven) {
  if (!is_all_below_proven(run, task)) return;
  write_if_pending(run, task);
  if (run.tasks[task].done && !run.tasks[task].unneeded) proven.push_back(task);
}

void TaskCursors::read(Run& run, TaskIndex task) const {
  TaskRecord& record = run.tasks[task].record;
  CursorSpec spec = run.uses_cursors ? run.spec(task).extras->cursor.value_or(CursorSpec{}) : CursorSpec{};
  if (!spec.name.empty()) spec.name += part_of_name(record.id);
  const CursorRecord current = cursors_.get(run.record.dag, spec.name);
  record.cursor_name = spec.name;
  record.cursor_read = current.value.value_or(spec.initial);
  // Dagward 0.1 named an instance after the whole text of a map, and the cursor goes on from where that one stood.
  if (current.revision == 0 && !spec.name.empty() && record.part_of) {
    const std::string earlier_name =
        fmt::format("{}[{}]", run.spec(task).extras->cursor->name, fmt::join(record.values, ","));
    record.cursor_read = cursors_.get(run.record.dag, earlier_name).value.value_or(record.cursor_read);
  }
  record.cursor_revision = current.revision;
  record.cursor_write.reset();
}

void TaskCursors::write_checkpoint(Run& run, TaskIndex task, const std::string& value) {
  TaskRecord& record = run.tasks[task].record;
  if (!record.cursor_name.empty()) write(run, record, value, CursorSource::Checkpoint);
}

void TaskCursors::move_those_proven_by(Run& run, TaskIndex task) {
  TaskRecord& ended = run.tasks[task].record;
  if (!ended.cursor_name.empty() && ended.outputs.contains("cursor")) ended.cursor_write = CursorWrite::Pending;
  if (is_all_below_proven(run, task)) write_if_pending(run, task);
  if (!is_proven(run, task)) return;
  // They are taken oldest first, because a task passes up the skips of its instances, which must have heard of theirs.
  std::vector<TaskIndex> proven{task};
  for (std::size_t next = 0; next < proven.size(); ++next) {
    each_edge_above(run, proven[next], [&](TaskIndex need, bool is_source, SkipsBelow skips) {
      ActiveTask& above = run.tasks[need];
      add_skips(above.skips_below, skips);
      if (--(is_source ? above.unproven_followers : above.unproven_successors) > 0) return;
      if (!is_source) {
        for (const TaskIndex instance : instances_of(run, need)) look_again(run, instance, proven);
      }
      look_again(run, need, proven);
    });
  }
}

void TaskCursors::roll_back_checkpoints(Run& run, TaskIndex task) {
  TaskRecord& record = run.tasks[task].record;
  if (record.cursor_write != CursorWrite::Written) return;
  write(run, record, record.cursor_read, CursorSource::Rollback);
  record.cursor_write = CursorWrite::HeldBack;
}

void TaskCursors::take_up(Run& run, const std::vector<TaskIndex>& topological_order) {
  const auto take = [&](TaskIndex task) {
    if (is_all_below_proven(run, task)) write_if_pending(run, task);
    const bool proven = is_proven(run, task);
    each_edge_above(run, task, [&](TaskIndex need, bool is_source, SkipsBelow skips) {
      ActiveTask& above = run.tasks[need];
      if (proven) return add_skips(above.skips_below, skips);
      ++(is_source ? above.unproven_followers : above.unproven_successors);
    });
  };
  for (ActiveTask& task : run.tasks) task.unproven_followers = 0;
  for (const TaskIndex task : std::views::reverse(topological_order)) {
    std::ranges::for_each(instances_of(run, task), take);
    take(task);
  }
}

void TaskCursors::hold_back(StoredRun& run) {
  const bool ended_well = run.record.state == RunState::Success || run.record.state == RunState::Skipped;
  for (TaskRecord& task : run.tasks) {
    if (task.cursor_name.empty()) continue;
    if (task.cursor_write == CursorWrite::Pending) {
      task.cursor_write = CursorWrite::HeldBack;
      context_.batch.save_cursor_write(task);
    }
    // A run that has failed has an incident already, so only the others count towards `frozen`.
    if (!ended_well) continue;
    const auto reported = task.outputs.find("cursor");
    const bool found_news =
        reported != task.outputs.end() &&
        reported->second != cursors_.get(run.record.dag, task.cursor_name).value.value_or(task.cursor_read);
    cursors_.count_hold(run.record.dag, task.cursor_name, task.cursor_write == CursorWrite::HeldBack && found_news);
  }
}

std::string TaskCursors::shards_problem(const Run& run, TaskIndex task) const {
  const CursorRecord stored = cursors_.get(run.record.dag, run.tasks[task].record.cursor_name);
  const int shards = run.spec(task).shards;
  if (!stored.value || stored.shards == shards) return "";
  return fmt::format("this run has {}, but the cursor {} is now for {}; trigger a new run", shards_in_words(shards),
                     stored.name, shards_in_words(stored.shards));
}

}  // namespace dagward::engine
