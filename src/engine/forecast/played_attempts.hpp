#pragma once

#include "dagward/model/attempt.hpp"
#include "engine/core/due_times.hpp"
#include "engine/forecast/assumptions.hpp"
#include "engine/forecast/usual_attempts.hpp"

namespace dagward::engine {

/// Stands in for the workers and the pods of a forecast. It decides when and how each attempt ends.
class PlayedAttempts {
 public:
  /// `assumed` is the duration of a task that has no history.
  PlayedAttempts(const Context& context, UsualAttempts usual, Duration assumed, Assumptions& assumptions)
      : context_(context), usual_(std::move(usual)), assumed_(assumed), assumptions_(assumptions) {}

  /// The attempt may have begun before the forecast.
  void start(const Run& run, const Launch& launch);
  void stop(AttemptKey key);

  [[nodiscard]] std::optional<Time> next_end() const { return ends_.next(); }
  /// Returns the outcome of one attempt that has ended by now, if there is any.
  std::optional<Outcome> take_ended();

 private:
  void end_at(Time time, Outcome outcome);

  const Context& context_;
  UsualAttempts usual_;
  Duration assumed_;
  Assumptions& assumptions_;
  DueTimes<Time, AttemptKey> ends_;
  std::map<AttemptKey, Outcome> outcomes_;
};

}  // namespace dagward::engine
