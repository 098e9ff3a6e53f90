#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "dagward/engine/engine.hpp"

namespace dagward::engine {

/// One DAG's part in dispatching. It must stay at its address while it has tasks.
class Share {
  friend class Dispatcher;

  int limit_ = 0;
  int running_ = 0;
  std::map<TaskKey, Bytes> ready_;  ///< With each task's memory claim. The oldest run goes first.
  std::optional<std::pair<int, std::uint64_t>> turn_;
};

/// Says which ready task starts next, within `workers`, `max_active_tasks` and `memory_budget`.
///
/// A free worker goes to the DAG with the fewest running tasks, so a wide DAG cannot starve a narrow one.
/// Memory claims are served in order, so small ones cannot starve a large one; tasks without a claim pass by.
class Dispatcher {
 public:
  /// 0 is no limit.
  void set_limit(Share& share, int limit);

  void add_ready(Share& share, TaskKey task, Bytes claim);
  void remove_ready(Share& share, TaskKey task);

  /// Takes the next task out of the ready ones. The caller then calls `add_running`.
  std::optional<TaskKey> take_next(const Limits& limits);

  void add_running(Share& share, Bytes claim);
  void remove_running(Share& share, Bytes claim);

  [[nodiscard]] int running() const { return running_; }
  [[nodiscard]] std::size_t ready() const { return ready_; }

 private:
  struct Claim {
    Share* share;
    TaskKey task;
    Bytes size;
  };

  static bool has_room(const Share& share) { return share.limit_ == 0 || share.running_ < share.limit_; }
  [[nodiscard]] bool fits(Bytes claim, const Limits& limits) const;
  std::optional<TaskKey> take_waiting_claim(const Limits& limits);
  void requeue(Share& share);

  int running_ = 0;
  std::size_t ready_ = 0;
  Bytes claimed_ = 0;
  std::uint64_t ticket_ = 0;
  std::map<std::pair<int, std::uint64_t>, Share*> turns_;  ///< Shares that could start a task.
  std::map<std::uint64_t, Claim> waiting_claims_;
  std::map<TaskKey, std::uint64_t> claim_tickets_;
};

}  // namespace dagward::engine
