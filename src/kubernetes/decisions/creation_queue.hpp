#pragma once

#include <functional>
#include <map>

#include "dagward/model/ids.hpp"
#include "kubernetes/decisions/obstacle.hpp"

namespace dagward::kubernetes {

/// The attempts that wait to make pods of one shape, oldest first. What the cluster says to one of them holds for all,
/// so only one at a time asks until the cluster has taken a pod, and for as long as a quota is full.
class CreationQueue {
 public:
  using Ticket = std::uint64_t;

  /// `wake` is called when the attempt's turn may have come, or the obstacle has changed. It must not use the queue.
  Ticket join(std::function<void()> wake);
  void leave(Ticket ticket);
  /// The attempt's pod has been made, so it leaves.
  void succeed(Ticket ticket);
  void fail(Obstacle obstacle, SteadyTime now);

  [[nodiscard]] bool has_turn(Ticket ticket) const;
  /// No pod may be asked for before this.
  [[nodiscard]] SteadyTime next_try() const { return next_try_; }
  [[nodiscard]] const std::optional<Obstacle>& obstacle() const { return obstacle_; }
  [[nodiscard]] bool has_succeeded() const { return has_succeeded_; }
  [[nodiscard]] bool is_empty() const { return waiting_.empty(); }

 private:
  void set_obstacle(std::optional<Obstacle> obstacle);
  [[nodiscard]] std::size_t width() const;

  std::map<Ticket, std::function<void()>> waiting_;
  Ticket last_ticket_ = 0;
  bool has_succeeded_ = false;
  std::optional<Obstacle> obstacle_;
  SteadyTime next_try_;
};

}  // namespace dagward::kubernetes
