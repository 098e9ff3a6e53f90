#pragma once

#include "engine/cursors/baselines.hpp"
#include "engine/cursors/since_tracker.hpp"
#include "engine/graph/call_result.hpp"
#include "engine/run/task_cursors.hpp"
#include "engine/run/task_queue.hpp"

namespace dagward::engine {

/// Takes a running run through its graph. When a task ends, it gives the tasks downstream their turns: each becomes
/// ready, asks for approval, fans out, or ends without running. When the last has ended, it emits `RunEnded`.
class TaskSequencer {
 public:
  TaskSequencer(Context& context, TaskQueue& queue, TaskCursors& task_cursors, CursorStore& cursors,
                TaskBaselines& baselines, const SinceTracker& since)
      : context_(context),
        queue_(queue),
        task_cursors_(task_cursors),
        cursors_(cursors),
        baselines_(baselines),
        since_(since) {}

  /// Derives all that the records of a run imply as it becomes active, and goes on from there.
  void take_up(Run& run);
  /// Every task ends through this. Its record already has its reason, cause and outputs.
  void end_task(Run& run, TaskIndex task, TaskState final_state);
  /// Stops the running tasks and gives up the waiting ones, except those that survive the halt in the run's record.
  void halt(Run& run);

  // These are in task_waits.cpp.
  /// Approves or rejects the task with this id, or each of its instances that waits.
  Answer<> answer(Run& run, const std::string& id, bool approves, const std::string& actor);
  /// Starts the timeout of a task that polls or waits for approval.
  void start_timeout(Run& run, TaskIndex task);
  void time_out(Run& run, TaskIndex task);
  /// Ends a task that waits for the run that it has called.
  void end_call(Run& run, TaskIndex task, CallResult result);

 private:
  /// The tasks whose needs, or whose instances, have all ended, and the followers' instances whose sources have.
  /// Recursion would overflow the stack when a skip runs down a chain of 100,000 tasks.
  using Unblocked = std::vector<TaskIndex>;

  void advance(Run& run, Unblocked unblocked);
  void give_turn(Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked);
  void fan_out(Run& run, TaskIndex task, std::optional<TaskState> final_state, Unblocked& unblocked);
  void follow(Run& run, TaskIndex task, Unblocked& unblocked);
  void follow_instance(Run& run, TaskIndex instance, Unblocked& unblocked);
  void close_task(Run& run, TaskIndex task, TaskState final_state, Unblocked& unblocked);
  void give_up(Run& run, TaskIndex task, Unblocked& unblocked);
  void resume_task(Run& run, TaskIndex task);
  void take_up_ended(Run& run, TaskIndex task);

  // These are in task_matrices.cpp.
  [[nodiscard]] std::optional<std::string> make_matrix(Run& run, TaskIndex task, Unblocked& unblocked);
  void make_follower(Run& run, TaskIndex task);
  void save_instances(Run& run, TaskIndex task, const std::vector<TaskIndex>& instances, std::size_t earlier_records);

  // These are in task_waits.cpp.
  [[nodiscard]] bool ask_for_approval(Run& run, TaskIndex task);
  void note_approval_state(Run& run, TaskIndex task, std::string answer = "");

  Context& context_;
  TaskQueue& queue_;
  TaskCursors& task_cursors_;
  CursorStore& cursors_;
  TaskBaselines& baselines_;
  const SinceTracker& since_;
};

}  // namespace dagward::engine
