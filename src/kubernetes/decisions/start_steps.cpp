#include "kubernetes/decisions/start_steps.hpp"

#include <fmt/core.h>

#include <utility>

#include "dagward/model/units.hpp"

namespace dagward::kubernetes {
namespace {

constexpr Duration kSecondsOfPatience = 15s;
constexpr Duration kMinutesOfPatience = 2min;
constexpr Duration kLongPatience = 10min;
/// An ordinary start is quicker than this, and is not worth a word.
constexpr Duration kSlowStart = 15s;

Step::Action start_action(const StartFacts& facts) {
  using enum Step::Action;
  if (facts.watch_failure) return Wait;
  if (facts.pod == nullptr) return Create;
  if (facts.pod->task.is_running()) return Follow;
  return facts.pod->setup.is_running() ? Upload : Wait;
}

}  // namespace

std::optional<Obstacle> StartSteps::find_obstacle(const StartFacts& facts, Deadlines& clock) const {
  const PodStatus* pod = facts.pod;
  if (facts.watch_failure && facts.watch_failure->status == 403)
    return obstacle_of_call("its pod cannot be watched", *facts.watch_failure);
  if (facts.watch_failure) {
    if (!limits_.waits_for_cluster)
      return Obstacle{"the cluster cannot be used: " + facts.watch_failure->message, Patience::None};
    return Obstacle{"it waits for the cluster: " + facts.watch_failure->message, Patience::Endless};
  }
  if (auto obstacle = pod != nullptr ? obstacle_of_pod(*pod) : std::nullopt) return obstacle;
  if (facts.failed_call || pod == nullptr) return facts.failed_call;
  if (!pod->has_sandbox && !facts.warning_event.empty())
    return Obstacle{"its pod cannot start: " + facts.warning_event, Patience::Timeout};
  if (!clock.has_passed(since_ + kSlowStart)) return std::nullopt;
  if (pod->node.empty()) return Obstacle{"no scheduler has looked at its pod " + pod->name};
  return Obstacle{fmt::format("its pod {} is still starting on the node {}", pod->name, pod->node)};
}

std::optional<Step> StartSteps::give_up(const std::optional<Obstacle>& obstacle, Deadlines& clock) const {
  const auto timed_out = [&](Duration limit) {
    return end_with(Reason::Timeout, fmt::format("it did not start within {}{}", format_duration(limit),
                                                 obstacle ? ": " + obstacle->text : ""));
  };
  const auto fail_at = [&](SteadyTime time) {
    return clock.has_passed(time) ? std::optional(end_with(Reason::StartError, obstacle->text)) : std::nullopt;
  };
  const auto time_out_after = [&](Duration limit) {
    return clock.has_passed(since_ + limit) ? std::optional(timed_out(limit)) : std::nullopt;
  };
  switch (obstacle ? obstacle->patience : Patience::Long) {
    case Patience::None: return fail_at(clock.now());
    case Patience::Seconds: return fail_at(patience_since_ + kSecondsOfPatience);
    case Patience::Minutes: return fail_at(std::min(patience_since_ + kMinutesOfPatience, since_ + limits_.timeout));
    case Patience::Timeout: return time_out_after(limits_.timeout);
    case Patience::Long: return time_out_after(std::max(limits_.timeout, kLongPatience));
    case Patience::Endless: break;
  }
  return std::nullopt;
}

Step StartSteps::next(const StartFacts& facts, Deadlines& clock) {
  if (facts.is_stop_wanted) return end_with(std::nullopt, "");
  if (facts.pod != nullptr) {
    if (const auto disruption = disruption_of(*facts.pod); disruption || facts.is_pod_gone)
      return end_with(Reason::Lost, disruption.value_or("its pod was deleted"));
  }
  if (patience_ == Patience::Endless) since_ = clock.now();
  const std::optional<Obstacle> obstacle = find_obstacle(facts, clock);
  const auto patience = obstacle ? std::optional(obstacle->patience) : std::nullopt;
  if (std::exchange(patience_, patience) != patience) patience_since_ = clock.now();

  const std::string text = obstacle ? obstacle->text : "";
  if (clock.has_passed(limits_.run_deadline)) return end_with(Reason::RunTimeout, text);
  if (clock.has_passed(limits_.poll_deadline)) return end_with(Reason::Timeout, text);
  return give_up(obstacle, clock).value_or(Step{.action = start_action(facts), .obstacle = text});
}

}  // namespace dagward::kubernetes
