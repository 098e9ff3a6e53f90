#include "kubernetes/following/namespace_pods.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "dagward/os/machine.hpp"
#include "kubernetes/pod/pod_names.hpp"

namespace dagward::kubernetes {

NamespacePods::NamespacePods(LoopThread& loop, Client& client, std::string name, const std::string& installation,
                             Listener listener)
    : loop_(loop), client_(client), name_(std::move(name)), listener_(std::move(listener)) {
  watch_ = client_.watch_pods(name_, fmt::format("{}={}", kInstallationLabel, installation),
                              {.on_pod = [this](const nlohmann::json& pod) { take_pod(read_pod_status(pod)); },
                               .on_gone = std::bind_front(&NamespacePods::take_gone, this),
                               .on_in_step = [this] { take_watch_state(std::nullopt); },
                               .on_out_of_step = [this](const ApiFailure& failure) { take_watch_state(failure); }});
}

void NamespacePods::claim(const std::string& pod_name, std::function<void()> on_change) {
  claims_.insert_or_assign(pod_name, std::move(on_change));
}

void NamespacePods::release(const std::string& pod_name) {
  claims_.erase(pod_name);
  if (const PodStatus* pod = find(pod_name)) remove(*pod, pod->task.is_running());
  listener_.changed();
}

void NamespacePods::remove(const PodStatus& pod, bool may_run_task) {
  const auto deleted = [this, pod_name = pod.name, uid = pod.uid] {
    // The watch will never tell of the end of a pod that it does not have.
    if (const PodStatus* watched = find(pod_name); watched == nullptr || watched->uid != uid) take_gone(pod_name, uid);
    listener_.changed();
  };
  removals_.try_emplace(pod.uid, loop_, client_, name_, pod, may_run_task,
                        PodRemoval::Listener{deleted, listener_.warning, listener_.changed});
  listener_.changed();
}

const PodStatus* NamespacePods::find(const std::string& pod_name) const {
  const auto found = pods_.find(pod_name);
  return found == pods_.end() ? nullptr : &found->second;
}

void NamespacePods::take_pod(PodStatus pod) {
  PodStatus& kept = pods_[pod.name];
  kept = std::move(pod);
  if (claims_.contains(kept.name)) return tell_claim(kept.name);
  if (!is_removing(kept.uid)) remove(kept, kept.task.is_running());
}

void NamespacePods::take_gone(const std::string& pod_name, const std::string& uid) {
  // The claim must not miss the pod's last state, so it is told before the pod is dropped too.
  tell_claim(pod_name);
  if (const PodStatus* pod = find(pod_name); pod != nullptr && pod->uid == uid) pods_.erase(pod_name);
  removals_.erase(uid);
  listener_.changed();
}

void NamespacePods::take_watch_state(std::optional<ApiFailure> failure) {
  if (is_in_step_ ? !failure : failure && failure == failure_) return;
  const SteadyTime now = os::now().steady;
  if (failure && !failure_) failing_since_ = now;
  if (!failure) in_step_since_ = now;
  is_in_step_ = !failure;
  failure_ = std::move(failure);
  for (const auto& [pod_name, on_change] : claims_) on_change();
  listener_.changed();
}

void NamespacePods::tell_claim(const std::string& pod_name) const {
  if (const auto claim = claims_.find(pod_name); claim != claims_.end()) claim->second();
}

bool NamespacePods::has_strays() const {
  return !failure_ && std::ranges::any_of(std::views::values(removals_), [](const PodRemoval& removal) {
    return removal.may_run_task() && !removal.is_overdue();
  });
}

bool NamespacePods::has_removals() const {
  return !failure_ && !std::ranges::all_of(std::views::values(removals_), &PodRemoval::is_overdue);
}

bool NamespacePods::is_idle() const {
  if (!claims_.empty()) return false;
  if (failure_ && failure_->status == 403) return removals_.empty();
  return is_in_step_ && std::ranges::all_of(std::views::values(removals_), [](const PodRemoval& removal) {
           return removal.is_deleted() && removal.is_overdue();
         });
}

}  // namespace dagward::kubernetes
