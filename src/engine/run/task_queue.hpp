#pragma once

#include <unordered_map>

#include "engine/core/context.hpp"
#include "engine/core/due_times.hpp"
#include "engine/graph/run.hpp"
#include "engine/run/dispatcher.hpp"

namespace dagward::engine {

Demand demand_of(const Run& run, TaskIndex task);

/// Holds the tasks that wait for a worker or for a time. Of a task's instances, only `max_parallel` are with the
/// dispatcher, running or calling a DAG at once, and the others are held back here.
class TaskQueue {
 public:
  explicit TaskQueue(Context& context) : context_(context) {}

  /// Sets the DAG's `max_active_tasks`, where 0 is no limit.
  void set_limit(const std::string& dag, int limit) { dispatcher_.set_limit(by_dag_[dag], limit); }

  void make_ready(Run& run, TaskIndex task);
  /// Sets the timers that the task's record asks for: its next attempt, and the end of its poll or approval.
  void set_timers(const Run& run, TaskIndex task);
  /// Takes a task that has no live attempt out of the queue, and clears its timers.
  void withdraw(Run& run, TaskIndex task);
  void clear_timeout(TaskKey task) { timeouts_.clear(task); }

  void put_last(const Run& run, const WaitingTask& task) {
    dispatcher_.put_last(by_dag_[run.record.dag], demand_of(run, task.task), task.claim, context_.limits);
  }

  /// The task that may start next. The caller must follow this with `note_start`.
  std::optional<TaskKey> take_next() { return dispatcher_.take_next(context_.limits); }
  void note_start(const Run& run, TaskIndex task);
  /// Counts an attempt or a call that was already going when this engine got its run.
  void note_takeover(Run& run, TaskIndex task);
  void note_end(Run& run, TaskIndex task);
  /// Lets another instance start in place of this one, which no longer counts against `max_parallel`.
  void make_room_for_sibling(Run& run, TaskIndex task);

  std::optional<TaskKey> take_due_retry() { return retries_.take_due(context_.now.steady); }
  std::optional<TaskKey> take_due_timeout() { return timeouts_.take_due(context_.now.steady); }
  [[nodiscard]] std::optional<SteadyTime> next_due() const { return earliest({retries_.next(), timeouts_.next()}); }

  [[nodiscard]] const Dispatcher& dispatcher() const { return dispatcher_; }

 private:
  void let_start(Run& run, TaskIndex task);
  void release_instances(Run& run, TaskIndex sibling, InstanceGroup& group);

  Context& context_;
  Dispatcher dispatcher_;
  std::unordered_map<std::string, Dispatcher::DagQueues> by_dag_;
  DueTimes<SteadyTime, TaskKey> retries_;
  DueTimes<SteadyTime, TaskKey> timeouts_;
};

}  // namespace dagward::engine
