#include "kubernetes/decisions/end_steps.hpp"

#include <fmt/core.h>

#include "dagward/kubernetes/unproved.hpp"
#include "dagward/model/units.hpp"
#include "kubernetes/decisions/obstacle.hpp"

namespace dagward::kubernetes {
namespace {

using Action = Step::Action;

/// A kubelet says that it has evicted a pod only some time after the containers have ended.
constexpr Duration kWaitForDisruption = 10s;
/// A result may be waiting in the pod, so even after `ends_by` the worker is tried for this long.
constexpr Duration kLastTries = 30s;
/// A stream breaks for many harmless reasons. The cluster's own doubt about the pod shortens the wait.
constexpr Duration kSilenceOfReadyPod = 60s;
constexpr Duration kSilenceOfUnreadyPod = 10s;
constexpr Duration kSlowLookup = 3s;

std::optional<std::string> known_disruption(const EndFacts& facts) {
  auto disruption = facts.pod != nullptr ? disruption_of(*facts.pod) : std::nullopt;
  if (!disruption && facts.is_pod_gone) return "its pod was deleted";
  return disruption;
}

Step end_with_result(const EndFacts& facts, Deadlines& clock) {
  const Outcome& result = *facts.worker.outcome;
  if (result.stopped) return {.action = Action::End};
  if (const auto disruption = known_disruption(facts)) return end_with(Reason::Lost, *disruption);
  if (result.reason == Reason::Lost && !clock.has_passed(facts.worker.heard_at + kWaitForDisruption))
    return {.action = Action::Dismiss};
  return {.action = Action::End};
}

Step end_without_result(const EndFacts& facts, Deadlines& clock) {
  if (const auto disruption = known_disruption(facts)) return end_with(Reason::Lost, *disruption);
  const ContainerStatus& container = facts.pod->task;
  if (container.why.reason != "OOMKilled") {
    if (!facts.pod->failure && !clock.has_passed(facts.worker.unheard_since + kWaitForDisruption)) return {};
    return end_with(Reason::Lost, "its container ended before it gave a result, with " + end_in_words(container));
  }
  if (facts.memory == 0) return end_with(Reason::Memory, "it was killed because its pod or node ran out of memory");
  return end_with(Reason::Memory, "it was killed for using more than its 'memory' of " + format_size(facts.memory));
}

Step unproved(Action action, const EndFacts& facts, std::string_view what) {
  return {.action = action, .obstacle = unproved_obstacle(what, facts.handle), .is_unproved = true};
}

Step await_vanished_pod(const EndFacts& facts, Deadlines& clock) {
  const std::string what =
      fmt::format("its pod {} was deleted with no word from the node {}", facts.handle.name, facts.handle.node);
  if (clock.has_passed(facts.ends_by)) return end_with(Reason::Lost, what);
  return unproved(Action::Wait, facts, what);
}

Step await_job(const EndFacts& facts, Deadlines& clock) {
  const SteadyTime asked_at = std::max(facts.committed_at.value_or(clock.now()), facts.worker.heard_at);
  if (!facts.committed_at || !clock.has_passed(asked_at + kSlowLookup)) return {.action = Action::Follow};
  if (clock.has_passed(std::max(facts.ends_by, asked_at + kLastTries)))
    return end_with(Reason::Timeout, "it never started: reading its secrets took longer than its timeout");
  return {.action = Action::Follow, .obstacle = "reading its secrets hangs"};
}

Step await_worker(const EndFacts& facts, Deadlines& clock) {
  const WorkerFacts& worker = facts.worker;
  const std::string what =
      fmt::format("its pod {} on the node {} does not answer", facts.handle.name, facts.handle.node);
  const SteadyTime tried_since = std::max({worker.heard_at, worker.unheard_since, facts.watched_since});
  const SteadyTime last_try = std::max(facts.ends_by, tried_since + kLastTries);
  if (clock.has_passed(last_try)) {
    if (facts.confirmed_at < last_try) return unproved(Action::Confirm, facts, what);
    return end_with(Reason::Lost, fmt::format("{}, and its time has run out{}", what,
                                              worker.failure.empty() ? "" : ": " + worker.failure));
  }
  if (worker.is_untaken) return {.action = Action::Follow, .obstacle = worker.failure};
  if (worker.is_heard ||
      !clock.has_passed(tried_since + (facts.pod->is_ready ? kSilenceOfReadyPod : kSilenceOfUnreadyPod)))
    return {.action = Action::Follow};
  return unproved(Action::Follow, facts, what);
}

}  // namespace

Step step_towards_end(const EndFacts& facts, Deadlines& clock) {
  const WorkerFacts& worker = facts.worker;
  if (worker.outcome != nullptr) return end_with_result(facts, clock);
  // An open stream may still have the rest of the log and the result on their way.
  if (!worker.is_heard) {
    if (facts.pod != nullptr && facts.pod->task.is_terminated()) return end_without_result(facts, clock);
    if (facts.is_pod_gone)
      return worker.has_ended ? end_without_result(facts, clock) : await_vanished_pod(facts, clock);
  }
  if (facts.watch_failure) {
    return {.obstacle =
                worker.is_heard ? "" : "its pod goes on, but the cluster is away: " + facts.watch_failure->message};
  }
  if (facts.pod == nullptr) return {};
  // A daemon that is still in charge of the pod has removed it by `ends_by`. After that, it is this one's to take over.
  if (facts.is_foreign && !clock.has_passed(facts.ends_by + kLastTries)) {
    return unproved(Action::Wait, facts,
                    fmt::format("its pod {} was made from another home, and is left alone", facts.handle.name));
  }
  return worker.needs_job ? await_job(facts, clock) : await_worker(facts, clock);
}

}  // namespace dagward::kubernetes
