#include "kubernetes/pod/pod_status.hpp"

#include <algorithm>

#include "dagward/model/definition/pod_override.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"
#include "kubernetes/json/json_fields.hpp"
#include "kubernetes/pod/pod_names.hpp"

namespace dagward::kubernetes {
namespace {

constexpr std::size_t kLongestExplanation = 1000;

Explained read_explained(const Json& object) {
  std::string message(trim(text_at(object, {"message"})));
  // It becomes a clause of a longer sentence.
  if (message.ends_with('.')) message.pop_back();
  return {one_line(text_at(object, {"reason"})), one_line(message, kLongestExplanation)};
}

ContainerStatus read_container_status(const Json& status) {
  using enum ContainerStatus::State;
  ContainerStatus container{.name = one_line(text_at(status, {"name"})), .image = one_line(text_at(status, {"image"}))};
  if (const Json& end = field_at(status, {"state", "terminated"}); end.is_object()) {
    container.state = Terminated;
    container.why = read_explained(end);
    container.exit_code = integer_at(end, {"exitCode"});
  } else if (field_at(status, {"state", "running"}).is_object()) {
    container.state = Running;
  } else {
    container.why = read_explained(field_at(status, {"state", "waiting"}));
  }
  return container;
}

std::optional<ContainerStatus> find_failing(const Json& statuses) {
  for (const Json& status : statuses) {
    ContainerStatus container = read_container_status(status);
    const std::string& reason = container.why.reason;
    const bool is_on_its_way = reason.empty() || reason == "PodInitializing" || reason == "ContainerCreating";
    if (container.is_terminated() ? container.exit_code != 0 : !is_on_its_way) return container;
  }
  return std::nullopt;
}

/// Returns the reason for a condition, if it has this status.
std::optional<Explained> read_condition(const Json& pod, std::string_view type, std::string_view status) {
  const Json& condition = item_with(field_at(pod, {"status", "conditions"}), "type", type);
  if (text_at(condition, {"status"}) != status) return std::nullopt;
  return read_explained(condition);
}

}  // namespace

PodStatus read_pod_status(const Json& pod) {
  const Json& metadata = field_at(pod, {"metadata"});
  const Json& finalizers = field_at(metadata, {"finalizers"});
  const Json& status = field_at(pod, {"status"});
  const Json& inits = field_at(status, {"initContainerStatuses"});
  const Json& task = item_with(field_at(status, {"containerStatuses"}), "name", kTaskContainer);
  const std::string image_id = text_at(task, {"imageID"});
  return {.name = text_at(metadata, {"name"}),
          .uid = text_at(metadata, {"uid"}),
          .version = parse_integer(text_at(metadata, {"resourceVersion"})).value_or(0),
          .installation = text_at(metadata, {"labels", kInstallationLabel}),
          .has_finalizer = std::ranges::any_of(finalizers, [](const Json& each) { return each == kFinalizer; }),
          .chosen_uid = parse_integer(text_at(metadata, {"annotations", kChosenUidAnnotation})),
          .deleted_by = parse_time(text_at(metadata, {"deletionTimestamp"})),
          .grace_period = std::chrono::seconds(std::clamp<std::int64_t>(
              integer_at(pod, {"spec", "terminationGracePeriodSeconds"}), 0, kLongestDuration / 1s)),
          .has_run_volume = !item_with(field_at(pod, {"spec", "volumes"}), "name", kRunsVolume).is_null(),
          .has_sidecars = field_at(pod, {"spec", "containers"}).size() > 1 ||
                          !item_with(field_at(pod, {"spec", "initContainers"}), "restartPolicy", "Always").is_null(),
          .node = one_line(text_at(pod, {"spec", "nodeName"})),
          .unscheduled = read_condition(pod, "PodScheduled", "False"),
          .has_sandbox = read_condition(pod, "PodReadyToStartContainers", "True").has_value(),
          .is_ready = read_condition(pod, "Ready", "True").has_value(),
          .failure = text_at(status, {"phase"}) == "Failed" ? std::optional(read_explained(status)) : std::nullopt,
          .disruption = read_condition(pod, "DisruptionTarget", "True"),
          .setup = read_container_status(item_with(inits, "name", kSetupContainer)),
          .task = read_container_status(task),
          .failing_init = find_failing(inits),
          // Runtimes put a scheme or the image's name before the digest.
          .image_digest = one_line(image_id.substr(image_id.find_last_of("@/") + 1))};
}

std::string last_event_message(const Json& events) {
  const Json& items = field_at(events, {"items"});
  return items.empty() ? "" : read_explained(items.back()).message;
}

}  // namespace dagward::kubernetes
