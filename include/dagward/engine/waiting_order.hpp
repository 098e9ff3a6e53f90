#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dagward/model/ids.hpp"

namespace dagward::engine {

/// A ready task that is the first of its DAG to wait for a worker, or for one of its claims.
struct WaitingTask {
  RunId run = 0;
  TaskIndex task = 0;
  std::optional<std::size_t> claim;  ///< The position of that claim. The claims before it are set aside for the task.

  bool operator==(const WaitingTask&) const = default;
};

/// Whose turn is next. It is not stored, since any order will do after a restart, but a forecast has to know it.
struct WaitingOrder {
  std::vector<WaitingTask> tasks;        ///< Those that wait for one thing are in the order of their turns.
  std::set<std::string> slot_went_last;  ///< The DAGs in which a queued run goes before the next slot.

  bool operator==(const WaitingOrder&) const = default;
};

}  // namespace dagward::engine
