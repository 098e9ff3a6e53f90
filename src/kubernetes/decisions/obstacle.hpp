#pragma once

#include <optional>
#include <string>

#include "kubernetes/pod/pod_status.hpp"
#include "kubernetes/transport/api_failure.hpp"

namespace dagward::kubernetes {

/// How long an attempt that has not begun puts up with an obstacle.
enum class Patience : std::uint8_t {
  None,     ///< Only a change of the DAG, the configuration or the cluster's rules can mend it.
  Seconds,  ///< It is a refusal that an API server also gives while it starts.
  Minutes,  ///< The kubelet tries again, and a registry's hiccup passes. It ends at the `timeout` at the latest.
  Timeout,  ///< Room may come at any time.
  Long,     ///< Nothing is known to be wrong, so a short `timeout` does not cut it off.
  Endless,  ///< It is a wait for the attempt's turn, and uses up no `timeout`.
};

/// What keeps an attempt from beginning.
struct Obstacle {
  std::string text;
  Patience patience = Patience::Long;

  bool operator==(const Obstacle&) const = default;
};

/// Judges the failure of a call that the attempt needs. `doing` is like `its pod cannot be made`.
Obstacle obstacle_of_call(std::string_view doing, const ApiFailure& failure);

/// Judges the failure to make a pod, other than that it exists.
Obstacle obstacle_of_creation(const ApiFailure& failure);

/// Returns what the status says keeps the task's container from starting.
std::optional<Obstacle> obstacle_of_pod(const PodStatus& pod);

/// Says who has deleted, evicted or preempted the pod, in words like `its pod was evicted: ...`, or else nothing.
std::optional<std::string> disruption_of(const PodStatus& pod);

/// Says how a container has ended, in words like `exit 1: ...`.
std::string end_in_words(const ContainerStatus& container);

}  // namespace dagward::kubernetes
