#pragma once

#include <optional>

#include "dagward/worker/pod_layout.hpp"
#include "worker/attempt/running_attempt.hpp"
#include "worker/pod/pod_messages.hpp"

namespace dagward::worker {

/// The one attempt of a worker in a pod. It keeps the log and the outcome after the task has gone.
class PodAttempt {
 public:
  /// Starts the job. If that fails or must not be done, the attempt has its outcome at once.
  PodAttempt(PodStart start, const PodLayout& layout);
  /// Makes an attempt that was stopped before its job came.
  explicit PodAttempt(AttemptKey key);

  /// Returns null once the attempt has its outcome.
  [[nodiscard]] RunningAttempt* running() { return outcome_ ? nullptr : &*attempt_; }
  /// Does what is due, and returns whether the daemon should be told.
  bool advance();

  /// When the task must be stopped in order to have ended in time, unless that has been done.
  [[nodiscard]] std::optional<SteadyTime> last_stop() const { return outcome_ ? std::nullopt : last_stop_; }
  [[nodiscard]] std::optional<SteadyTime> ended_at() const { return ended_at_; }
  /// Returns null if there is no log.
  [[nodiscard]] const logscan::LogWriter* log() const { return attempt_ ? &attempt_->log_file() : nullptr; }
  /// Fills in all that the status says of an attempt, as of its `clock`.
  void describe(PodStatus& status) const;

 private:
  void finish(Outcome outcome);

  AttemptKey key_;
  ScratchFiles scratch_;
  std::optional<RunningAttempt> attempt_;
  Status progress_;
  std::optional<SteadyTime> started_at_;
  std::optional<SteadyTime> last_stop_;
  std::optional<SteadyTime> ended_at_;
  std::optional<Outcome> outcome_;
};

}  // namespace dagward::worker
