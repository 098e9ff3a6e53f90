#pragma once

// The interface between an attempt and the place where its task runs, which is a process of this machine or a
// container. A runtime starts, signals and observes a task. It knows nothing of secrets, deadlines or what counts as a
// success: `RunningAttempt` decides those in the same way for every runtime.

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

#include "dagward/worker/protocol.hpp"
#include "worker/runtime/leftover_report.hpp"

namespace dagward::worker {

enum class TaskPhase : std::uint8_t {
  Running,
  LeftoversRunning,  ///< The main process has exited by itself, and processes that it started are still there.
  BeingRemoved,      ///< All of the task's work has ended, but the runtime has not yet proved that the task is gone.
  Gone               ///< It is proved that nothing of the task runs or can start, so a retry is safe.
};

struct TaskSnapshot {
  TaskPhase phase = TaskPhase::Running;
  std::optional<int> exit_code;  ///< The exit code of the main process, once it has exited.
  std::string warning;           ///< What holds the task up, in words for an operator. It is not masked yet.
  std::string image_digest;
  /// The id that the runtime has given the task, if the task can be taken over by that id after its worker's death.
  std::string runtime_id;
  /// The task is being taken over, and may turn out to have ended long ago. So no deadline can be judged yet.
  bool is_attaching = false;
};

/// What the runtime saw of a task's end. These are facts, from which the attempt's outcome is judged.
struct TaskEnd {
  std::optional<int> exit_code;
  std::optional<Reason> reason;  ///< A failure that the exit code does not show, such as a stop from outside.
  std::string cause;             ///< The explanation of `reason`.
  LeftoverReport leftovers;
  bool has_lost_output = false;  ///< For some time, nothing copied the task's output to the log.
  std::optional<int> signal;
  std::optional<Bytes> peak_memory;
  std::optional<Duration> cpu_time;
};

/// A task that a runtime has started. No call blocks. The worker gets SIGCHLD whenever `poll` has something new to
/// tell, so that is how it waits for a task.
class StartedTask {
 public:
  StartedTask() = default;
  StartedTask(const StartedTask&) = delete;
  StartedTask& operator=(const StartedTask&) = delete;
  virtual ~StartedTask() = default;

  /// Takes in what has happened since the last call.
  virtual TaskSnapshot poll() = 0;
  /// Whether the last `poll` left work for the next one, which is then due at once.
  [[nodiscard]] virtual bool has_backlog() const { return false; }

  /// Sends SIGTERM. In the phase `LeftoversRunning`, returns false if only daemons were left, which are not the task's
  /// work. It is called once at most.
  virtual bool terminate() = 0;
  /// Kills the processes that have made themselves daemons. It is called only in the phase `LeftoversRunning`.
  virtual void kill_daemons() {}
  /// Kills all of the task. It is called again and again until the phase is `Gone`.
  virtual void kill() = 0;

  /// Measures the task, and returns the most memory that it has used so far. Returns nothing if the kernel enforces
  /// the task's limit, so that there is no need to measure.
  virtual std::optional<Bytes> sample_memory() { return std::nullopt; }

  /// Adds to the stored handle what has become known only with the start, such as a pid.
  virtual void complete_handle(Status&) const {}

  /// Whether the start has left the scratch files as they were made, so that another attempt could be given them.
  [[nodiscard]] virtual bool allows_scratch_reuse() const { return false; }

  /// Tells how the task ended, once the phase is `Gone`. `log_tail` is the end of its log, where a program that failed
  /// to start the task may have said why.
  [[nodiscard]] virtual TaskEnd end(std::string_view log_tail) const = 0;
};

/// The differences between runtimes that the rest of the worker must allow for.
struct RuntimeTraits {
  /// Something other than the worker owns the task, which is therefore still there after a power cut. Its handle must
  /// reach the disk before it starts, and a worker that has to quit may leave its removal to the next daemon.
  bool outlives_worker = false;
  /// The task's files are open to any user, and any account can read their paths. So the folders above them must keep
  /// other accounts out.
  bool needs_private_folders = false;
};

/// Nothing of the task has started, and the pool can try again. The place that it had prepared is gone, or its `go` has
/// not come.
class NotStarted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using WarningHandler = std::function<void(const std::string&)>;

/// One kind of place where tasks run. It has no state, and any thread may use it.
///
/// A task's handle is the part of the worker's `Status` by which the task can be found again. The worker stores it
/// before the start, and the daemon recovers the task from it if the worker dies. The daemon first kills every process
/// that descended from the dead worker, whatever the runtime, so a runtime answers only for what exists besides those.
class TaskRuntime {
 public:
  virtual ~TaskRuntime() = default;

  [[nodiscard]] virtual RuntimeTraits traits() const = 0;

  /// Writes the handle of a task that has not started yet.
  virtual void write_handle(const Job& job, Status& status) const = 0;

  /// Starts the task, or attaches to it if the job has `take_over`, with `log` as its output. The job and the
  /// descriptor must outlive the result, and the job's variables may be moved from. Throws `std::runtime_error`.
  virtual std::unique_ptr<StartedTask> start(Job& job, int log) const = 0;

  /// Returns advice to append to a failure's cause, or an empty string.
  [[nodiscard]] virtual std::string_view hint_for(const Outcome& outcome) const = 0;

  /// Whether the task with this handle runs, or that cannot be ruled out. This may block.
  [[nodiscard]] virtual bool may_be_running(const Status& status) const = 0;

  /// Removes the task with this handle, and blocks until it is proved gone. Returns false if a stop was requested
  /// first. It is safe to repeat.
  [[nodiscard]] virtual bool remove(const Status& status, const std::stop_token& stop,
                                    const WarningHandler& warn) const = 0;
};

}  // namespace dagward::worker
