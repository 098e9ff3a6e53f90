#pragma once

#include "kubernetes/decisions/deadlines.hpp"
#include "kubernetes/decisions/obstacle.hpp"
#include "kubernetes/decisions/step.hpp"

namespace dagward::kubernetes {

/// What is known of an attempt that has no handle.
struct StartFacts {
  bool is_stop_wanted = false;
  std::optional<ApiFailure> watch_failure;
  const PodStatus* pod = nullptr;  ///< It is null until the attempt has a pod, and while that is being replaced.
  bool is_pod_gone = false;
  std::optional<Obstacle> failed_call;  ///< What became of the last try at the present action.
  std::string warning_event;            ///< The cluster's last warning about the pod.
};

/// Takes an attempt up to its worker's first answer. Nothing of the task can run until then, so the attempt may end at
/// any time, with no proof.
class StartSteps {
 public:
  struct Limits {
    Duration timeout{};
    std::optional<SteadyTime> run_deadline;
    std::optional<SteadyTime> poll_deadline;
    bool waits_for_cluster = true;
  };

  StartSteps(Limits limits, SteadyTime now) : limits_(limits), since_(now) {}

  Step next(const StartFacts& facts, Deadlines& clock);

 private:
  [[nodiscard]] std::optional<Obstacle> find_obstacle(const StartFacts& facts, Deadlines& clock) const;
  [[nodiscard]] std::optional<Step> give_up(const std::optional<Obstacle>& obstacle, Deadlines& clock) const;

  Limits limits_;
  SteadyTime since_;  ///< The end of the last endless wait, from which the `timeout` counts.
  std::optional<Patience> patience_;
  SteadyTime patience_since_;
};

}  // namespace dagward::kubernetes
