#pragma once

// How long a run or a task has taken. Every duration that a person is shown comes from here.

#include <span>

#include "dagward/model/records.hpp"

namespace dagward {

/// The whole time is `ended`, plus the time since `running_since`. Neither is set for what has not started.
struct TimeTaken {
  std::optional<Duration> ended;
  std::optional<Time> running_since;
};

/// A stretch in which a run went on. Each retry or mark of an ended run adds one.
struct Round {
  Time started_at;
  std::optional<Time> ended_at;
};

TimeTaken time_taken(const Round& round);

/// Returns the run's rounds, oldest first.
std::vector<Round> rounds_of(const RunRecord& run);

/// A run has taken the sum of its rounds, so the time until somebody reopened it does not count.
TimeTaken time_taken(const RunRecord& run);

/// A task has taken as long as its last attempt, unless a retry of the run has reset the task since.
TimeTaken time_taken(const TaskRecord& task, std::span<const AttemptRecord> attempts);

}  // namespace dagward
