#include "daemon/jobs/combined_runner.hpp"

#include <algorithm>

namespace dagward::daemon {
namespace {

bool runs_as_pod(const Launch& launch) { return launch.dag->tasks.at(launch.spec).extras->kubernetes.has_value(); }

/// Moves the items that pass the test into a list of their own. Both lists keep their order.
template <class Item>
std::vector<Item> split_off(std::vector<Item>& items, auto test) {
  std::vector<Item> passed;
  std::ranges::copy_if(items, std::back_inserter(passed), test);
  std::erase_if(items, test);
  return passed;
}

}  // namespace

CombinedRunner::CombinedRunner(os::Loop& loop, const Home& home, const Config& config, BackgroundCalls& background,
                               const RunnerOptions& options)
    : jobs_(home, config, background, options.ends_with_daemon),
      local_(loop, home, config, jobs_, options),
      pods_(loop, home, config, jobs_, options) {}

void CombinedRunner::open(Listener listener) {
  local_.open(listener);
  pods_.open(std::move(listener));
}

void CombinedRunner::start(std::vector<Launch> launches) {
  std::vector<Launch> for_pods = split_off(launches, runs_as_pod);
  for (const Launch& launch : for_pods) in_pods_.insert(launch.key);
  local_.start(std::move(launches));
  pods_.start(std::move(for_pods));
}

void CombinedRunner::stop(AttemptKey key) {
  if (in_pods_.contains(key)) return pods_.stop(key);
  local_.stop(key);
}

void CombinedRunner::settle(std::span<const AttemptKey> keys) {
  // An outcome that came twice is settled twice, and each runner passes over a key that it does not have.
  local_.settle(keys);
  pods_.settle(keys);
  for (const AttemptKey key : keys) in_pods_.erase(key);
}

void CombinedRunner::reconcile(std::vector<LiveAttempt> live) {
  std::vector<LiveAttempt> in_pods = split_off(live, [](const LiveAttempt& each) { return runs_as_pod(each.launch); });
  in_pods_.clear();
  for (const LiveAttempt& each : in_pods) in_pods_.insert(each.launch.key);
  local_.reconcile(std::move(live));
  pods_.reconcile(std::move(in_pods));
}

}  // namespace dagward::daemon
