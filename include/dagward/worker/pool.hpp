#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "dagward/os/loop.hpp"
#include "dagward/worker/job.hpp"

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
    std::function<PendingJob(const Launch&, JobReceiver)> prepare_job;
    /// Gives the job without its secrets, user and volumes, which is enough to find what an attempt has left behind.
    std::function<Result<Job>(const Launch&)> outline_job;
    std::function<void(const Report&)> report;
    std::function<void(const Outcome&)> outcome;
    std::function<void(const Launch&, const std::string&)> warning;
    std::function<void()> changed;  ///< Is called when a `const` method of the pool may have a new answer.
  };

  /// `folder` holds the workers' sockets and records. `program` is opened now, so an upgrade cannot swap it.
  Pool(os::Loop& loop, const os::Path& folder, const os::Path& program, Listener listener);
  ~Pool();

  /// Makes the machine match a new engine: tells it what has happened to these attempts, sends those that were never
  /// sent, and ends any others.
  void reconcile(std::vector<LiveAttempt> live);

  /// Frees the workers of these attempts, whose outcomes are stored. The workers hear of it at the next `start`, so
  /// that one that is given another attempt wakes only once.
  void settle(std::span<const AttemptKey> keys);
  void start(std::vector<Launch> launches);
  void stop(AttemptKey key);

  /// Whether some worker of an earlier daemon has not been heard from yet.
  [[nodiscard]] bool is_adopting() const;
  /// Whether a task runs that the engine does not know of. The engine's limits would not hold if it started others.
  [[nodiscard]] bool has_strays() const;
  [[nodiscard]] bool has_unfinished_attempts() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Whether any task of this home may still be running. For use while no daemon runs.
bool has_living_tasks(const os::Path& folder);

}  // namespace dagward::worker
