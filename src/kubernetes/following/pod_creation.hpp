#pragma once

#include "kubernetes/following/pod_context.hpp"
#include "kubernetes/following/tracked_pod.hpp"

namespace dagward::kubernetes {

/// One attempt's place in the queue for making pods, and its requests for a pod. It leaves the queue as it is
/// destroyed.
class PodCreation {
 public:
  /// `on_change` must not destroy it.
  PodCreation(PodContext& context, const Launch& launch, TrackedPod& pod, std::function<void()> on_change);
  ~PodCreation();
  PodCreation(const PodCreation&) = delete;
  PodCreation& operator=(const PodCreation&) = delete;

  /// Asks for the pod, if it is the attempt's turn.
  void keep_asking(Deadlines& clock);
  [[nodiscard]] std::optional<Obstacle> obstacle() const { return refusal_ ? refusal_ : queue_.obstacle(); }
  /// Whether no other attempt of the queue has got its pod yet.
  [[nodiscard]] bool is_first() const { return !queue_.has_succeeded(); }

 private:
  void take_answer(const ApiAnswer& answer);
  void take_existing(const ApiAnswer& answer);

  PodContext& context_;
  const Launch& launch_;
  TrackedPod& pod_;
  std::function<void()> on_change_;
  std::string shape_;
  CreationQueue& queue_;
  CreationQueue::Ticket ticket_;
  bool cluster_gives_uids_ = false;
  SteadyTime next_try_;
  std::optional<Obstacle> refusal_;  ///< It is final, and may be about this pod alone.
  Handle request_;
};

}  // namespace dagward::kubernetes
