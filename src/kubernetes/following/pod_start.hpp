#pragma once

#include "kubernetes/decisions/start_steps.hpp"
#include "kubernetes/following/pod_command.hpp"
#include "kubernetes/following/pod_creation.hpp"

namespace dagward::kubernetes {

/// Gets an attempt a pod whose task container runs the worker, as the right user.
class PodStart {
 public:
  /// `on_change` must not destroy it.
  PodStart(PodContext& context, const Launch& launch, NamespacePods& pods, TrackedPod& pod,
           std::function<void()> on_change);

  /// Does what comes next, and returns that step. Following the worker and ending the attempt are left to the caller.
  /// `link_obstacle` says why the worker cannot be reached.
  Step advance(bool is_stop_wanted, std::optional<Obstacle> link_obstacle, Deadlines& clock);

 private:
  /// Has a pod replaced that cannot be used. Returns whether the pod's user has yet to be looked up.
  bool judge_pod();
  /// Whether the kubelet may yet refuse the pod for its image's user.
  [[nodiscard]] bool may_be_refused() const;
  [[nodiscard]] std::optional<Obstacle> failed_call() const;
  void look_up_user(Deadlines& clock);
  void upload(Deadlines& clock);
  void leave_queue_when_due(const Step& step, Deadlines& clock);

  PodContext& context_;
  const Launch& launch_;
  NamespacePods& pods_;
  TrackedPod& pod_;
  std::function<void()> on_change_;
  StartSteps steps_;
  bool is_user_unsettled_;
  int replacements_ = 0;
  bool was_refused_ = false;
  std::optional<SteadyTime> created_at_;
  std::optional<PodCreation> creation_;
  std::optional<PodCommand> upload_;
  std::optional<PodCommand> user_lookup_;
};

}  // namespace dagward::kubernetes
