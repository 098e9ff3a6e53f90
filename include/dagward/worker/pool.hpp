#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "dagward/os/loop.hpp"
#include "dagward/worker/assignment.hpp"

namespace dagward::worker {

/// The daemon's side of the workers. It starts them on demand, retires idle ones, adopts those of an earlier daemon,
/// continues or kills frozen ones, and clears up after dead ones. It keeps each outcome until `settle`, so a new engine
/// can be told again. It lives on the loop. Destroying it leaves running tasks running.
class Pool {
 public:
  using JobReceiver = std::function<void(Result<Job>)>;
  /// Stands for a job that is still being prepared. Once the pool drops it, the receiver must not be called.
  using PendingJob = std::shared_ptr<void>;

  /// These are called on the loop, also from within the calls below, and must not block.
  struct Listener {
    /// Either calls the receiver at once and returns null, or calls it later on the loop.
    std::function<PendingJob(AttemptKey, JobReceiver)> prepare_job;
    std::function<void(const Report&)> report;
    std::function<void(const Outcome&)> outcome;
    std::function<void(const std::string&)> warning;
    std::function<void()> changed;  ///< Is called when a `const` method of the pool may have a new answer.
  };

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  virtual ~Pool() = default;

  /// Makes the machine match a new engine: tells it what has happened to these attempts, sends those that were never
  /// sent, and ends any others.
  virtual void reconcile(std::vector<Assignment> live) = 0;

  /// Frees the workers of these attempts, whose outcomes are stored. The workers hear of it at the next `start`, so
  /// that one that is given another attempt wakes only once.
  virtual void settle(std::span<const AttemptKey> keys) = 0;
  /// Tells of an attempt in no container, whose job can be had at once, and which the next `start` will name if its
  /// commit works. The pool may get it ready, and says nothing of it until then.
  virtual void prepare(const Assignment& /*assignment*/) {}
  virtual void start(std::vector<Assignment> assignments) = 0;
  virtual void stop(AttemptKey key) = 0;
  /// Has the kernel hold all tasks together to this much memory, if there is a cgroup for that.
  virtual void set_memory_budget(Bytes budget) = 0;

  /// Whether some worker of an earlier daemon has not been heard from yet.
  [[nodiscard]] virtual bool is_adopting() const = 0;
  /// Whether a task may run that the engine does not know of. The engine's limits would not hold if it started others.
  [[nodiscard]] virtual bool has_strays() const = 0;
  /// Whether any task may still be running. It may also be asked before the first `reconcile`.
  [[nodiscard]] virtual bool has_unfinished_attempts() const = 0;
  /// The folder of the cgroup that holds the tasks. It is empty if there is none, and their memory is only sampled.
  [[nodiscard]] virtual std::string cgroup() const = 0;
  /// Why the pool can neither start tasks nor hear of them, if that has lasted for more than a moment.
  [[nodiscard]] virtual std::optional<std::string> outage() const { return std::nullopt; }
};

/// Makes a pool whose workers are children of this process. `folder` holds their sockets and records. The worker's
/// program lies beside this one, and is opened now, so that an upgrade cannot swap it.
std::unique_ptr<Pool> make_local_pool(os::Loop& loop, const os::Path& folder, Pool::Listener listener);

/// Makes a pool whose workers belong to the task service that listens at `socket`, and so to another account.
std::unique_ptr<Pool> make_service_pool(os::Loop& loop, const os::Path& folder, const os::Path& socket,
                                        Pool::Listener listener);

}  // namespace dagward::worker
