#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dagward/model/attempt.hpp"

namespace dagward::daemon {

/// Runs attempts somewhere, such as on this machine's workers. It is called, and calls back, on the loop, and no call
/// may block. Attempts outlive the runner, and the next daemon's runner adopts them.
///
/// An attempt is in the database before the runner is told to start it. The runner starts it at most once, enforces its
/// timeouts, and gives its outcome only when nothing of it runs any more. After each commit the driver calls `settle`
/// and then `start`, even with empty lists, so a runner may send both in one message.
class AttemptRunner {
 public:
  /// These may also be called from within the runner's methods. Any news may be given more than once.
  struct Listener {
    std::function<void(const Placement&)> placement;
    std::function<void(const Report&)> report;
    std::function<void(const Outcome&)> outcome;
    /// `is_adopting` or `has_strays` may have a new answer.
    std::function<void()> changed;
  };

  virtual ~AttemptRunner() = default;

  /// The driver calls this once, before anything else.
  virtual void open(Listener listener) = 0;

  /// The next `start` will name these attempts, unless their commit fails. The runner may get them ready meanwhile, but
  /// none of a task may run, and the listener hears nothing of them.
  virtual void prepare(std::span<const Launch> /*launches*/) {}
  /// An attempt that cannot be started gets an outcome that says why.
  virtual void start(std::vector<Launch> launches) = 0;
  /// The handles that these attempts' placements had are stored. Until then their tasks must not begin.
  virtual void placed(std::span<const AttemptKey> /*keys*/) {}
  /// Asks for the attempt's end. Its outcome follows as usual.
  virtual void stop(AttemptKey key) = 0;
  /// The outcomes of these attempts are stored. Until then the runner keeps each one, even across a restart.
  virtual void settle(std::span<const AttemptKey> keys) = 0;
  /// A new engine has started, with these attempts running. The runner repeats their reports and outcomes, starts those
  /// that provably never began, counts the other missing ones as lost, and stops all attempts that are not listed.
  virtual void reconcile(std::vector<LiveAttempt> live) = 0;

  /// Whether it has yet to find out what became of some attempt that an earlier daemon started.
  [[nodiscard]] virtual bool is_adopting() const = 0;
  /// Whether an attempt that `reconcile` did not list is still running. The engine does not count such an attempt, so
  /// its limits would not hold.
  [[nodiscard]] virtual bool has_strays() const = 0;
  /// The machine's cores, less the attempts that have only just started and still run, or less what other work takes.
  [[nodiscard]] virtual int spare_cores() const { return 0; }
  /// Whether there are enough such attempts to keep every core busy through a commit.
  [[nodiscard]] virtual bool is_crowded() const { return false; }
};

}  // namespace dagward::daemon
