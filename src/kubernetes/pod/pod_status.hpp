#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>

#include "dagward/model/time.hpp"

namespace dagward::kubernetes {

/// One of Kubernetes's words for a state, such as `ErrImagePull`, and its explanation on one line.
struct Explained {
  std::string reason;
  std::string message;

  /// The explanation, or the word if there is none.
  [[nodiscard]] const std::string& words() const { return message.empty() ? reason : message; }
};

/// What the kubelet has last reported of a container.
struct ContainerStatus {
  enum class State : std::uint8_t { Waiting, Running, Terminated };

  std::string name;
  std::string image;
  State state = State::Waiting;
  Explained why;
  std::int64_t exit_code = 0;

  [[nodiscard]] bool is_running() const { return state == State::Running; }
  [[nodiscard]] bool is_terminated() const { return state == State::Terminated; }
};

/// All that Dagward reads of a pod. It is small, since one is kept for each pod.
struct PodStatus {
  std::string name;
  std::string uid;
  std::int64_t version = 0;  ///< It rises with each change of the pod.
  std::string installation;
  bool has_finalizer = false;
  std::optional<std::int64_t> chosen_uid;
  std::optional<Time> deleted_by;  ///< If the pod has been deleted, the end of its grace period.
  Duration grace_period{};
  bool has_run_volume = false;
  bool has_sidecars = false;

  std::string node;
  std::optional<Explained> unscheduled;  ///< Why the scheduler has found no node.
  bool has_sandbox = false;              ///< Whether its volumes are mounted and its network is set up.
  bool is_ready = false;                 ///< It also turns false when the node goes silent.
  /// It is set if the phase is `Failed`. That is no proof that nothing runs, since a controller sets it for a lost
  /// node.
  std::optional<Explained> failure;
  std::optional<Explained> disruption;  ///< Who is about to end the pod, if Kubernetes says.

  ContainerStatus setup;
  ContainerStatus task;
  /// The first init container that has failed or cannot start. It may be `setup`.
  std::optional<ContainerStatus> failing_init;
  std::string image_digest;  ///< That of the task's container, once it has been made.
};

/// It takes any JSON, and leaves out what that lacks.
PodStatus read_pod_status(const nlohmann::json& pod);

/// Returns the message of the last event in a list of events, or an empty text if the list has none.
std::string last_event_message(const nlohmann::json& events);

}  // namespace dagward::kubernetes
