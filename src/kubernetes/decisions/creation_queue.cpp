#include "kubernetes/decisions/creation_queue.hpp"

#include <algorithm>
#include <ranges>

namespace dagward::kubernetes {
namespace {

constexpr std::size_t kCreationsAtOnce = 4;
constexpr Duration kCreationPause = 2s;

}  // namespace

CreationQueue::Ticket CreationQueue::join(std::function<void()> wake) {
  waiting_.emplace(++last_ticket_, std::move(wake));
  return last_ticket_;
}

void CreationQueue::leave(Ticket ticket) {
  waiting_.erase(ticket);
  for (const auto& [first, wake] : std::views::take(waiting_, static_cast<std::ptrdiff_t>(width()))) wake();
}

void CreationQueue::succeed(Ticket ticket) {
  has_succeeded_ = true;
  next_try_ = {};
  // Room for one pod is not room for all, so the others still wait, and go on asking one at a time.
  if (obstacle_ && obstacle_->patience != Patience::Endless) set_obstacle(std::nullopt);
  leave(ticket);
}

void CreationQueue::fail(Obstacle obstacle, SteadyTime now) {
  next_try_ = now + kCreationPause;
  set_obstacle(std::move(obstacle));
}

void CreationQueue::set_obstacle(std::optional<Obstacle> obstacle) {
  if (obstacle_ == obstacle) return;
  obstacle_ = std::move(obstacle);
  for (const auto& [ticket, wake] : waiting_) wake();
}

std::size_t CreationQueue::width() const { return has_succeeded_ && !obstacle_ ? kCreationsAtOnce : 1; }

bool CreationQueue::has_turn(Ticket ticket) const {
  return std::ranges::any_of(std::views::take(waiting_, static_cast<std::ptrdiff_t>(width())),
                             [&](const auto& entry) { return entry.first == ticket; });
}

}  // namespace dagward::kubernetes
