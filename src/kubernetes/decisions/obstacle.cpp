#include "kubernetes/decisions/obstacle.hpp"

#include <fmt/core.h>

#include "dagward/model/definition/pod_override.hpp"

namespace dagward::kubernetes {
namespace {

/// Leaves out how much of the quota is used. That changes all the time, and each change would be stored for every
/// attempt that waits.
std::string quota_in_words(std::string message) {
  const std::size_t used = message.find(", used: ");
  if (const std::size_t limited = message.find(", limited: "); used < limited && limited != std::string::npos)
    message.erase(used, limited - used);
  return message;
}

/// The server starts its refusal with the pod's name, which tells nothing and differs for each attempt.
std::string without_pod_name(const std::string& message) {
  constexpr std::string_view kVerdict = "\" is forbidden: ";
  const std::size_t verdict = message.find(kVerdict);
  return verdict == std::string::npos ? message : message.substr(verdict + kVerdict.size());
}

std::optional<Obstacle> obstacle_of_container(const ContainerStatus& container) {
  const std::string& reason = container.why.reason;
  const std::string& words = container.why.words();
  const std::string which =
      container.name == kTaskContainer ? "its container" : fmt::format("its init container '{}'", container.name);
  if (container.is_terminated()) {
    // The pod goes on after the end of a sidecar, which is started again.
    return Obstacle{fmt::format("{} ended with {}", which, end_in_words(container)), Patience::Minutes};
  }
  if (reason.empty() || reason == "PodInitializing" || reason == "ContainerCreating") return std::nullopt;
  if (!reason.contains("Image")) return Obstacle{fmt::format("{} cannot start: {}", which, words), Patience::Minutes};
  const std::string_view key = container.name == kSetupContainer ? "'init_image'" : "image";
  const bool is_final = reason == "InvalidImageName" || reason == "ErrImageNeverPull";
  return Obstacle{fmt::format("the {} {} cannot be pulled: {}", key, container.image, words),
                  is_final ? Patience::None : Patience::Minutes};
}

}  // namespace

Obstacle obstacle_of_call(std::string_view doing, const ApiFailure& failure) {
  return {fmt::format("{}: {}", doing, without_pod_name(failure.message)),
          failure.status == 403 ? Patience::Seconds : Patience::Long};
}

Obstacle obstacle_of_creation(const ApiFailure& failure) {
  const std::string words = without_pod_name(failure.message);
  if (failure.status == 403 && (words.starts_with("exceeded quota") || words.starts_with("status unknown for quota")))
    return {"it waits for room in the namespace: " + quota_in_words(words), Patience::Endless};
  if (failure.status == 0 || failure.status == 401 || failure.status == 429)
    return {"it waits for the cluster: " + words, Patience::Endless};
  // A conflict comes from two pods that are counted against a quota at once.
  if (failure.kind != ApiFailure::Kind::Refused || failure.status >= 500 || failure.status == 409)
    return obstacle_of_call("its pod cannot be made", failure);
  const bool may_be_starting = words.contains("cannot create resource") || words.contains("not yet ready") ||
                               words.starts_with("error looking up service account");
  return {"the cluster refuses its pod: " + words, may_be_starting ? Patience::Seconds : Patience::None};
}

std::optional<Obstacle> obstacle_of_pod(const PodStatus& pod) {
  if (pod.unscheduled) {
    // A gate is how a queue for batch jobs holds a pod until its turn.
    const bool is_gated = pod.unscheduled->reason == "SchedulingGated";
    return Obstacle{"its pod cannot be scheduled: " + pod.unscheduled->words(),
                    is_gated ? Patience::Endless : Patience::Timeout};
  }
  if (pod.task.is_running()) return std::nullopt;
  std::optional<Obstacle> obstacle = obstacle_of_container(pod.failing_init.value_or(pod.task));
  if (pod.failure && !pod.failure->words().empty())
    obstacle = {fmt::format("the node {} has refused its pod: {}", pod.node, pod.failure->words())};
  if (pod.failure || pod.task.is_terminated())
    return Obstacle{obstacle ? obstacle->text : "its pod has failed", Patience::None};
  return obstacle;
}

std::optional<std::string> disruption_of(const PodStatus& pod) {
  // The condition alone is only an intention, which Kubernetes may take back.
  if (pod.disruption && (pod.deleted_by || pod.failure)) {
    const std::string& reason = pod.disruption->reason;
    const std::string_view verb = reason.starts_with("Preemption") ? "preempted"
                                  : reason == "DeletionByPodGC"    ? "deleted"
                                                                   : "evicted";
    return fmt::format("its pod was {}: {}", verb, pod.disruption->words());
  }
  if (pod.failure && pod.failure->reason == "Evicted") return "its pod was evicted: " + pod.failure->words();
  if (pod.deleted_by) return "its pod was deleted";
  return std::nullopt;
}

std::string end_in_words(const ContainerStatus& container) {
  const bool says_more =
      !container.why.words().empty() && container.why.words() != "Error" && container.why.words() != "Completed";
  return fmt::format("exit {}{}", container.exit_code, says_more ? ": " + container.why.words() : "");
}

}  // namespace dagward::kubernetes
