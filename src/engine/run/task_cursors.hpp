#pragma once

#include "engine/cursors/cursor_store.hpp"
#include "engine/graph/run.hpp"

namespace dagward::engine {

/// Decides when a task moves its cursor. A `checkpoint=` moves it at once. A `cursor=` moves it only once the task is
/// proven, as graph/work_done.hpp defines that, so a cursor never passes data that is not loaded. An instance is proven
/// like a task of its own, whatever becomes of its siblings.
class TaskCursors {
 public:
  TaskCursors(Context& context, CursorStore& cursors) : context_(context), cursors_(cursors) {}

  // These three change the task's record, and leave it to the caller to save it.
  /// Notes the cursor's present value and revision as an attempt starts.
  void read(Run& run, TaskIndex task) const;
  void write_checkpoint(Run& run, TaskIndex task, const std::string& value);
  /// Undoes the attempt's checkpoints. It is for an attempt whose outputs or log show that its work cannot be trusted.
  void roll_back_checkpoints(Run& run, TaskIndex task);

  /// Moves each cursor that was waiting only for this task, which has just ended.
  void move_those_proven_by(Run& run, TaskIndex task);
  /// Counts each task's unproven successors as a run becomes active. It also moves the cursors that were waiting only
  /// for a task that an operator has marked.
  void take_up(Run& run, const std::vector<TaskIndex>& topological_order);
  /// Marks each cursor value that is still pending at the run's end as held back, and counts such runs in a row.
  void hold_back(StoredRun& run);

  /// Returns why the attempt must not use the cursor that it has read, or an empty text if it may. The one reason is
  /// that the cursor was stored for another number of shards than the run has.
  [[nodiscard]] std::string shards_problem(const Run& run, TaskIndex task) const;

 private:
  void write(const Run& run, TaskRecord& task, const std::string& value, CursorSource source);
  void write_if_pending(Run& run, TaskIndex task);
  void look_again(Run& run, TaskIndex task, std::vector<TaskIndex>& proven);

  Context& context_;
  CursorStore& cursors_;
};

}  // namespace dagward::engine
