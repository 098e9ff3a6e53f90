#pragma once

#include <nlohmann/json_fwd.hpp>

#include "dagward/kubernetes/pod_assignment.hpp"
#include "dagward/kubernetes/settings.hpp"

namespace dagward::kubernetes {

/// The uid of the init container, and of a task whose image would run as root. Images commonly call it `nonroot`.
inline constexpr std::int64_t kStandInUid = 65532;

/// The uids that a pod gets where neither the task nor `pod` names one.
struct PodUids {
  /// It is unset if the image's own user will do, or the cluster gives one.
  std::optional<std::int64_t> task;
  /// It is unset in a cluster that refuses a uid of our choice, and gives its own.
  std::optional<std::int64_t> setup = kStandInUid;
};

/// Makes the pod of an attempt. It has no command, variable or secret of the task.
nlohmann::json make_pod(const Launch& launch, const Settings& settings, const Installation& installation,
                        const PodUids& uids);

/// Whether the task's container must not run as root, and has no uid from `user` or `pod`.
bool depends_on_image_user(const Launch& launch, const Settings& settings);

/// The namespace that a task's pods are made in.
const std::string& namespace_of(const Task& task, const Settings& settings);

}  // namespace dagward::kubernetes
