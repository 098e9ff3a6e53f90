#include "kubernetes/following/tracked_pod.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::kubernetes {
namespace {

constexpr Duration kRequestPause = 2s;
constexpr Duration kUnwatchedInterval = 5s;
constexpr Duration kFirstWarningLook = 5s;

}  // namespace

TrackedPod::TrackedPod(Client& client, NamespacePods& pods, std::string name, std::string uid,
                       std::function<void()> on_change)
    : client_(client), pods_(pods), name_(std::move(name)), uid_(std::move(uid)), on_change_(std::move(on_change)) {
  pods_.claim(name_, [this] {
    read_watch();
    on_change_();
  });
  read_watch();
}

void TrackedPod::read_watch() {
  if (const PodStatus* pod = pods_.find(name_)) take(*pod);
  // Once the watch has had the pod, its loss is looked into at once.
  if (is_watched()) next_check_ = {};
}

bool TrackedPod::is_watched() const {
  const PodStatus* pod = pods_.find(name_);
  return pod != nullptr && pod->uid == uid_;
}

void TrackedPod::take(const PodStatus& pod) {
  if (uid_.empty() && std::ranges::count(earlier_uids_, pod.uid) == 0) {
    uid_ = pod.uid;
    next_check_ = os::now().steady + kUnwatchedInterval;
    is_being_replaced_ = pods_.is_removing(uid_);
  }
  if (pod.uid == uid_ && (!status_ || pod.version >= status_->version)) status_ = pod;
}

void TrackedPod::check_if_unwatched(Deadlines& clock) {
  if (uid_.empty() || is_gone_ || !pods_.is_in_step() || is_watched()) return;
  if (clock.has_passed(next_check_)) confirm(clock);
}

void TrackedPod::confirm(Deadlines& clock) {
  if (!clock.has_passed(next_request_)) return;
  next_request_ = Deadlines::kNever;
  request_ = client_.get(pods_path(name_space(), name_), [this, asked_at = clock.now()](const ApiAnswer& answer) {
    const SteadyTime now = os::now().steady;
    next_request_ = now + kRequestPause;
    // A proxy on the way may say 404 too, but only the API server gives this reason.
    if (answer || answer.error().reason == "NotFound") {
      const PodStatus pod = answer ? read_pod_status(*answer) : PodStatus();
      take(pod);
      is_gone_ = pod.uid != uid_;
      confirmed_at_ = asked_at;
      next_check_ = now + kUnwatchedInterval;
    }
    on_change_();
  });
}

void TrackedPod::look_for_warning(Deadlines& clock) {
  if (!status_ || status_->node.empty() || status_->has_sandbox ||
      status_->setup.state != ContainerStatus::State::Waiting)
    return;
  if (!next_warning_look_) next_warning_look_ = clock.now() + kFirstWarningLook;
  if (!clock.has_passed(next_warning_look_)) return;
  next_warning_look_ = Deadlines::kNever;
  // The warnings about DNS hold no pod up.
  const std::string selector = fmt::format(
      "involvedObject.uid={},type=Warning,reason!=FailedScheduling,reason!=MissingClusterDNS,reason!=DNSConfigForming",
      uid_);
  warning_request_ =
      client_.get(fmt::format("/api/v1/namespaces/{}/events?fieldSelector={}", name_space(), percent_encoded(selector)),
                  [this](const ApiAnswer& answer) {
                    next_warning_look_ = os::now().steady + warning_backoff_.next();
                    if (answer) warning_ = last_event_message(*answer);
                    on_change_();
                  });
}

void TrackedPod::prompt_kubelet(Deadlines& clock) {
  if (!clock.has_passed(next_prompt_)) return;
  next_prompt_ = Deadlines::kNever;
  Json patch;
  patch["metadata"]["annotations"]["dagward/prompted"] = format_time(os::now().wall);
  prompt_ = client_.patch(pods_path(name_space(), name_), PatchType::Merge, patch, [this](const ApiAnswer&) {
    next_prompt_ = os::now().steady + prompt_backoff_.next();
    on_change_();
  });
}

void TrackedPod::replace() {
  if (!std::exchange(is_being_replaced_, true)) pods_.remove(*status_, false);
}

void TrackedPod::forget_if_replaced() {
  if (!is_being_replaced_ || !is_gone_) return;
  earlier_uids_.push_back(std::exchange(uid_, {}));
  status_.reset();
  is_gone_ = is_being_replaced_ = false;
  warning_.clear();
  read_watch();
}

void TrackedPod::ask_for_deletion(Deadlines& clock) {
  if (is_gone_ || !status_ || status_->deleted_by || !clock.has_passed(next_deletion_)) return;
  next_deletion_ = Deadlines::kNever;
  deletion_ = client_.remove(pods_path(name_space(), name_), deletion_of(uid_), [this](const ApiAnswer&) {
    next_deletion_ = os::now().steady + kUnwatchedInterval;
    on_change_();
  });
}

void TrackedPod::release(bool may_run_task, bool is_own) {
  if (status_ && !is_gone_ && is_own) pods_.remove(*status_, may_run_task && status_->task.is_running());
  pods_.release(name_);
}

}  // namespace dagward::kubernetes
