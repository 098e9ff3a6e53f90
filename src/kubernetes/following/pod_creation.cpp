#include "kubernetes/following/pod_creation.hpp"

#include <fmt/core.h>

#include "dagward/model/json.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/pod/pod_spec.hpp"

namespace dagward::kubernetes {
namespace {

/// Pods of one shape get the same answer from a quota, and have the same user. One that can never fit must not hold up
/// those of other shapes.
std::string shape_of(const Launch& launch, const std::string& name_space) {
  const Task& task = launch.dag->tasks.at(launch.spec);
  return fmt::format("{} {} {} {} {} {}", name_space, launch.image, task.memory, task.millicores, task.extras->user,
                     task.extras->kubernetes->pod);
}

}  // namespace

PodCreation::PodCreation(PodContext& context, const Launch& launch, TrackedPod& pod, std::function<void()> on_change)
    : context_(context),
      launch_(launch),
      pod_(pod),
      on_change_(std::move(on_change)),
      shape_(shape_of(launch, pod.name_space())),
      queue_(context.creation_queues[shape_]),
      ticket_(queue_.join(on_change_)) {}

PodCreation::~PodCreation() {
  if (pod_.status() != nullptr) {
    queue_.succeed(ticket_);
  } else {
    queue_.leave(ticket_);
  }
  if (queue_.is_empty()) context_.creation_queues.erase(shape_);
}

void PodCreation::keep_asking(Deadlines& clock) {
  if (!queue_.has_turn(ticket_) || !clock.has_passed(std::max(next_try_, queue_.next_try()))) return;
  next_try_ = Deadlines::kNever;
  PodUids uids{.task = context_.image_users.uid_for(launch_.image)};
  if (cluster_gives_uids_) uids = {.setup = std::nullopt};
  // A misspelt field in `pod` would otherwise be dropped without a word.
  request_ = context_.client.create(pods_path(pod_.name_space()) + "?fieldValidation=Strict",
                                    make_pod(launch_, context_.settings, context_.installation, uids),
                                    [this](const ApiAnswer& answer) { take_answer(answer); });
}

void PodCreation::take_answer(const ApiAnswer& answer) {
  if (!answer && answer.error().reason == "AlreadyExists") {
    request_ = context_.client.get(pods_path(pod_.name_space(), pod_.name()),
                                   [this](const ApiAnswer& existing) { take_existing(existing); });
    return;
  }
  next_try_ = {};
  // OpenShift refuses any uid outside the namespace's range, and names it.
  const bool refuses_uid = !answer && answer.error().status == 403 && answer.error().message.contains("runAsUser") &&
                           answer.error().message.contains(std::to_string(kStandInUid));
  if (answer) {
    pod_.take(read_pod_status(*answer));
  } else if (refuses_uid && !cluster_gives_uids_) {
    cluster_gives_uids_ = true;
  } else if (Obstacle obstacle = obstacle_of_creation(answer.error()); obstacle.patience == Patience::None) {
    refusal_ = std::move(obstacle);
  } else {
    queue_.fail(std::move(obstacle), os::now().steady);
  }
  on_change_();
}

/// The answer to an earlier request was lost, perhaps with an earlier daemon.
void PodCreation::take_existing(const ApiAnswer& answer) {
  next_try_ = os::now().steady + 1s;
  if (answer) {
    const PodStatus pod = read_pod_status(*answer);
    if (pod.installation == context_.installation.id) {
      pod_.take(pod);
    } else {
      refusal_ = {fmt::format("there is a pod {} already, which lacks this installation's label", pod_.name()),
                  Patience::None};
    }
  }
  on_change_();
}

}  // namespace dagward::kubernetes
