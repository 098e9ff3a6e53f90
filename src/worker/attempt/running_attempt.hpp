#pragma once

#include <memory>
#include <optional>

#include "dagward/worker/outputs.hpp"
#include "dagward/worker/protocol.hpp"
#include "worker/attempt/attempt_log.hpp"
#include "worker/files/run_dir.hpp"
#include "worker/files/scratch.hpp"
#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// One attempt, from the start of its task until the runtime has proved that task gone. It reads the log and the
/// outputs, enforces every limit and deadline, and makes the outcome.
///
///   running          --main process exits-->         waiting, while its leftovers have `kill_grace` to finish
///   running, waiting --timeout, stop, bad output-->  stopping, after SIGTERM
///   waiting, stopping --time is up-->                killing, again and again
///   any              --the task is gone-->           the outcome
class RunningAttempt {
 public:
  /// Opens the log. Throws `std::runtime_error`.
  RunningAttempt(Job job, const TaskRuntime& runtime);
  /// Starts the task. Only `update_status` may be called before this has returned. Throws `std::runtime_error`.
  void start(const ScratchFiles& scratch);

  /// Stops the task. Without a `reason`, it is the daemon that has asked for that. Only the first call counts,
  /// except that one for `Memory` always ends the task's grace.
  void stop(std::optional<Reason> reason, std::string cause);

  void read_log() { log_.read_some(); }
  /// Does what is due, and returns the outcome once the task is gone.
  std::optional<Outcome> advance();

  [[nodiscard]] int log_fd() const { return log_.pipe().read.get(); }
  [[nodiscard]] const logscan::LogWriter& log_file() const { return log_.file(); }
  [[nodiscard]] SteadyTime next_wakeup() const;
  [[nodiscard]] bool ends_with_daemon() const { return job_.ends_with_daemon; }
  [[nodiscard]] const TaskRuntime& runtime() const { return runtime_; }

  /// Brings the report, the warning and the task's handle up to date. Returns whether the daemon should be told.
  bool update_status(Status& status);

  /// Whether the task cannot have left anything behind that would still use its scratch files or its cgroup.
  [[nodiscard]] bool allows_reuse(const Outcome& outcome) const;

 private:
  void prepare_files(const ScratchFiles& scratch);
  TaskPhase poll_task();
  void record_stop(std::optional<Reason> reason, std::string cause);
  void stop_leftovers(std::optional<Reason> reason, std::string cause);
  void end_grace_now();
  [[nodiscard]] bool are_limits_enforced() const;
  void check_deadlines(SteadyTime now);
  void check_memory(SteadyTime now);
  void kill_if_due();
  void read_outputs(SteadyTime now);
  bool update_report(Status& status);
  Outcome make_outcome();

  Job job_;
  const TaskRuntime& runtime_;
  AttemptLog log_;
  std::optional<RunDir> run_dir_;
  std::optional<OutputFile> outputs_;

  Outcome outcome_;
  bool is_stopping_ = false;
  bool is_attaching_ = false;
  /// The end of the log when the task was stopped. What a task prints about SIGTERM does not explain why it got one.
  std::optional<std::string> log_before_stop_;
  std::string warning_;
  std::string runtime_id_;

  SteadyTime started_at_;
  std::pair<std::optional<std::string>, std::optional<std::string>> progress_and_checkpoint_;
  SteadyTime last_progress_at_;
  SteadyTime next_output_read_;
  SteadyTime next_memory_sample_;
  SteadyTime next_progress_report_;

  std::optional<SteadyTime> leftovers_since_;  ///< When the main process exited by itself and left others running.
  std::optional<int> main_exit_code_;
  std::optional<SteadyTime> grace_ends_at_;  ///< It is set once the task has exited or has been told to stop.
  SteadyTime next_kill_;

  std::unique_ptr<StartedTask> task_;  ///< It is the last member, since it may use the job and the log's pipe.
};

}  // namespace dagward::worker
