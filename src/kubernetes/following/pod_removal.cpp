#include "kubernetes/following/pod_removal.hpp"

#include <fmt/core.h>

#include "dagward/model/json.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/pod/pod_names.hpp"

namespace dagward::kubernetes {
namespace {

/// What sidecars get to finish in, once the task has ended.
constexpr std::chrono::seconds kSidecarGrace = 5s;
/// How long after its grace period a kubelet may take to report that a pod has gone.
constexpr Duration kKubeletLag = 20s;

}  // namespace

Json deletion_of(const std::string& uid) {
  Json options;
  options["preconditions"]["uid"] = uid;
  return options;
}

PodRemoval::PodRemoval(LoopThread& loop, Client& client, std::string_view name_space, const PodStatus& pod,
                       bool may_run_task, Listener listener)
    : loop_(loop),
      client_(client),
      path_(pods_path(name_space, pod.name)),
      uid_(pod.uid),
      has_finalizer_(pod.has_finalizer),
      may_run_task_(may_run_task),
      listener_(std::move(listener)),
      is_overdue_(pod.deleted_by && *pod.deleted_by + kKubeletLag < os::now().wall) {
  overdue_timer_ = loop_.after((may_run_task ? pod.grace_period : kSidecarGrace) + kKubeletLag, [this] {
    is_overdue_ = true;
    listener_.overdue();
  });
  send();
}

void PodRemoval::send() {
  const auto on_answer = [this](const ApiAnswer& answer) { take_answer(answer); };
  if (has_finalizer_) {
    // A uid cannot be changed, so naming it makes the patch fail on any other pod.
    Json patch;
    patch["metadata"] = {{"uid", uid_}, {"$deleteFromPrimitiveList/finalizers", Json::array({kFinalizer})}};
    call_ = client_.patch(path_, PatchType::StrategicMerge, patch, on_answer);
    return;
  }
  Json options = deletion_of(uid_);
  if (!may_run_task_) options["gracePeriodSeconds"] = kSidecarGrace.count();
  call_ = client_.remove(path_, options, on_answer);
}

void PodRemoval::take_answer(const ApiAnswer& answer) {
  const int status = answer ? 0 : answer.error().status;
  if (answer || status == 404 || (status == 409 && !has_finalizer_)) {
    if (std::exchange(has_finalizer_, false)) return send();
    is_deleted_ = true;
    const auto deleted = listener_.deleted;
    return deleted();
  }
  if (answer.error().kind == ApiFailure::Kind::Refused && !std::exchange(has_warned_, true))
    listener_.warning(fmt::format("a pod cannot be removed yet: {}", answer.error().message));
  call_ = loop_.after(backoff_.next(), [this] { send(); });
}

}  // namespace dagward::kubernetes
