#include "dispatcher.hpp"

namespace dagward::engine {

void Dispatcher::set_limit(Share& share, int limit) {
  share.limit_ = limit;
  requeue(share);
}

void Dispatcher::add_ready(Share& share, TaskKey task, Bytes claim) {
  share.ready_.emplace(task, claim);
  ++ready_;
  requeue(share);
}

void Dispatcher::remove_ready(Share& share, TaskKey task) {
  if (const auto ticket = claim_tickets_.extract(task)) ready_ -= waiting_claims_.erase(ticket.mapped());
  ready_ -= share.ready_.erase(task);
  requeue(share);
}

void Dispatcher::add_running(Share& share, Bytes claim) {
  ++running_;
  ++share.running_;
  claimed_ += claim;
  requeue(share);
}

void Dispatcher::remove_running(Share& share, Bytes claim) {
  --running_;
  --share.running_;
  claimed_ -= claim;
  requeue(share);
}

// A claim over the whole budget is let through to fail at its start, rather than block the others for ever.
bool Dispatcher::fits(Bytes claim, const Limits& limits) const {
  return claim > limits.memory_budget || claimed_ + claim <= limits.memory_budget;
}

std::optional<TaskKey> Dispatcher::take_waiting_claim(const Limits& limits) {
  while (!waiting_claims_.empty() && fits(waiting_claims_.begin()->second.size, limits)) {
    const Claim claim = waiting_claims_.begin()->second;
    remove_ready(*claim.share, claim.task);
    if (has_room(*claim.share)) return claim.task;
    add_ready(*claim.share, claim.task, claim.size);
  }
  return std::nullopt;
}

std::optional<TaskKey> Dispatcher::take_next(const Limits& limits) {
  if (!limits.start_tasks || running_ >= limits.workers) return std::nullopt;
  if (const auto task = take_waiting_claim(limits)) return task;
  while (!turns_.empty()) {
    Share& share = *turns_.begin()->second;
    const auto [task, claim] = *share.ready_.begin();
    remove_ready(share, task);
    if (claim == 0 || (waiting_claims_.empty() && fits(claim, limits))) return task;
    waiting_claims_.emplace(++ticket_, Claim{&share, task, claim});
    claim_tickets_.emplace(task, ticket_);
    ++ready_;
  }
  return std::nullopt;
}

void Dispatcher::requeue(Share& share) {
  const bool could_start = !share.ready_.empty() && has_room(share);
  if (share.turn_ && could_start && share.turn_->first == share.running_) return;
  if (const auto turn = std::exchange(share.turn_, std::nullopt)) turns_.erase(*turn);
  if (could_start) turns_.emplace(share.turn_.emplace(share.running_, ++ticket_), &share);
}

}  // namespace dagward::engine
