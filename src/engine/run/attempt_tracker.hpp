#pragma once

#include "engine/run/task_sequencer.hpp"

namespace dagward::engine {

/// Starts attempts, takes in what their workers report, and decides whether a failed attempt is retried.
class AttemptTracker {
 public:
  AttemptTracker(Context& context, TaskQueue& queue, TaskCursors& cursors, TaskSequencer& sequencer,
                 TaskBaselines& baselines)
      : context_(context), queue_(queue), cursors_(cursors), sequencer_(sequencer), baselines_(baselines) {}

  void start(Run& run, TaskIndex task);
  /// What these take must be of the task's live attempt.
  void take_placement(Run& run, const Placement& placement);
  void take_report(Run& run, const Report& report);
  void take_outcome(Run& run, const Outcome& outcome);

 private:
  void judge(const Run& run, const Outcome& outcome, AttemptRecord& attempt) const;
  AttemptRecord close(Run& run, const Outcome& outcome);
  void note_readings(const Run& run, TaskIndex task, const Variables& outputs);
  void fail_or_retry(Run& run, const AttemptRecord& attempt);
  void try_again(Run& run, TaskIndex task, Wait kind, Duration delay);
  Duration jittered_delay(const Task& spec, int failures);

  Context& context_;
  TaskQueue& queue_;
  TaskCursors& cursors_;
  TaskSequencer& sequencer_;
  TaskBaselines& baselines_;
};

}  // namespace dagward::engine
