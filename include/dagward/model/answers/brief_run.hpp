#pragma once

#include <map>

#include "dagward/model/records.hpp"

namespace dagward {

/// In a run with more tasks than this, a person is shown only the tasks that need attention.
inline constexpr std::int64_t kMostTasksListed = 60;

/// A large run, reduced to the tasks that have failed, are running, are waiting or have a cursor.
struct AbridgedRun {
  RunRecord record;
  std::vector<TaskRecord> tasks;  ///< In the order in which they are listed.
  std::vector<AttemptRecord> attempts;
  std::vector<Action> actions;
  /// How many tasks in each state are not in `tasks`.
  std::map<TaskState, std::int64_t> left_out;
};

}  // namespace dagward
