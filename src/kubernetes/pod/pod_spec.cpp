#include "kubernetes/pod/pod_spec.hpp"

#include <fmt/core.h>

#include "dagward/model/definition/pod_override.hpp"
#include "dagward/model/text.hpp"
#include "dagward/worker/pod_program.hpp"
#include "dagward/worker/pod_session.hpp"
#include "kubernetes/json/json_fields.hpp"
#include "kubernetes/pod/pod_merge.hpp"
#include "kubernetes/pod/pod_names.hpp"

namespace dagward::kubernetes {
namespace {

constexpr const char* kProgramVolume = "dagward-program";
constexpr const char* kWorkVolume = "dagward-work";
/// A temporary installation's pod gets this long to start, before the cluster would end it.
constexpr Duration kTemporaryPodStart = 1h;

Json keys_as_pod(const Task& task) {
  Json container{{"name", kTaskContainer}};
  if (task.memory > 0) {
    container["resources"]["requests"]["memory"] = std::to_string(task.memory);
    container["resources"]["limits"]["memory"] = std::to_string(task.memory);
  }
  if (task.millicores > 0) container["resources"]["requests"]["cpu"] = fmt::format("{}m", task.millicores);
  if (!task.extras->user.empty()) {
    const auto ids = split(task.extras->user, ':');
    container["securityContext"]["runAsUser"] = parse_integer(ids.front());
    if (ids.size() > 1) container["securityContext"]["runAsGroup"] = parse_integer(ids[1]);
  }
  Json pod;
  pod["spec"]["containers"].push_back(std::move(container));
  return pod;
}

/// The task's own keys come after the configuration's `pod`, so that this can give defaults for them.
Json with_overrides(Json pod, const Task& task, const Settings& settings) {
  if (!settings.pod.empty()) merge_pod(pod, Json::parse(settings.pod));
  merge_pod(pod, keys_as_pod(task));
  if (!task.extras->kubernetes->pod.empty()) merge_pod(pod, Json::parse(task.extras->kubernetes->pod));
  return pod;
}

const Json& task_container_of(const Json& pod) {
  return item_with(field_at(pod, {"spec", "containers"}), "name", kTaskContainer);
}

/// Returns a field of the task's security context, which its container inherits from the pod.
const Json& task_security(const Json& pod, std::string_view name) {
  const Json& own = field_at(task_container_of(pod), {"securityContext", name});
  return own.is_null() ? field_at(pod, {"spec", "securityContext", name}) : own;
}

bool allows_root(const Json& pod) {
  return task_security(pod, "runAsUser") == 0 || task_security(pod, "runAsNonRoot") == false;
}

bool leaves_user_to_image(const Json& pod) { return !allows_root(pod) && task_security(pod, "runAsUser").is_null(); }

/// What the `restricted` level asks of a container. It is not set for the whole pod, where it would keep a sidecar
/// that runs as root from starting.
Json restricted_context(const std::optional<std::int64_t>& uid) {
  Json context{{"runAsNonRoot", true}, {"allowPrivilegeEscalation", false}};
  context["capabilities"]["drop"].push_back("ALL");
  if (uid) context["runAsUser"] = *uid;
  return context;
}

Json mount_of(const char* volume, const os::Path& folder) { return {{"name", volume}, {"mountPath", folder.native()}}; }

Json metadata_of(const Launch& launch, const Installation& installation) {
  Json metadata{{"name", pod_name(installation.id, launch)}};
  metadata["labels"] = {
      {"app.kubernetes.io/managed-by", "dagward"},  {kInstallationLabel, installation.id},
      {"dagward/dag", label_value(launch.dag->id)}, {"dagward/run", std::to_string(launch.key.run)},
      {"dagward/task", label_value(launch.name)},   {"dagward/attempt", std::to_string(launch.key.number)}};
  metadata["annotations"] = {{"dagward/dag", launch.dag->id},
                             {"dagward/task", launch.name},
                             {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
                             {"karpenter.sh/do-not-disrupt", "true"}};
  if (!installation.is_temporary) metadata["finalizers"].push_back(kFinalizer);
  return metadata;
}

/// It asks for what the task does. An init container's request counts only if it is the larger, so that costs nothing,
/// and any quota or limit range that admits the task admits this too.
Json setup_container(const Settings& settings, const Json& asked, const PodUids& uids) {
  const worker::PodLayout layout;
  const bool has_pods_uid = integer_at(asked, {"spec", "securityContext", "runAsUser"}) > 0;
  Json container{{"name", kSetupContainer},
                 {"image", settings.init_image},
                 {"command", layout.init_command()},
                 {"terminationMessagePolicy", "FallbackToLogsOnError"},
                 {"securityContext", has_pods_uid ? restricted_context({}) : restricted_context(uids.setup)}};
  container["volumeMounts"].push_back(mount_of(kProgramVolume, layout.program_folder()));
  for (const char* kind : {"requests", "limits"}) {
    for (const char* resource : {"cpu", "memory", "ephemeral-storage"}) {
      const Json& amount = field_at(task_container_of(asked), {"resources", kind, resource});
      if (!amount.is_null()) container["resources"][kind][resource] = amount;
    }
  }
  return container;
}

Json task_container(const Launch& launch, const Settings& settings) {
  const worker::PodLayout layout;
  Json container{{"name", kTaskContainer},
                 {"image", launch.image},
                 {"command", layout.task_command()},
                 {"terminationMessagePolicy", "FallbackToLogsOnError"}};
  Json& variable = container["env"].emplace_back(Json{{"name", worker::kPodUidVariable}});
  variable["valueFrom"]["fieldRef"]["fieldPath"] = "metadata.uid";
  Json& mounts = container["volumeMounts"];
  mounts.emplace_back(mount_of(kProgramVolume, layout.program_folder()))["readOnly"] = true;
  mounts.push_back(mount_of(kWorkVolume, layout.work_folder()));
  if (!settings.run_volume.empty()) mounts.push_back(mount_of(kRunsVolume, layout.runs_folder()));
  return container;
}

Json volumes_of(const Settings& settings) {
  Json volumes;
  for (const char* name : {kProgramVolume, kWorkVolume})
    volumes.push_back({{"name", name}, {"emptyDir", Json::object()}});
  if (!settings.run_volume.empty())
    volumes.emplace_back(Json{{"name", kRunsVolume}})["persistentVolumeClaim"]["claimName"] = settings.run_volume;
  return volumes;
}

}  // namespace

Json make_pod(const Launch& launch, const Settings& settings, const Installation& installation, const PodUids& uids) {
  const Task& task = launch.dag->tasks.at(launch.spec);
  // Some defaults depend on what is asked for, and must still give way to it.
  const Json asked = with_overrides({}, task, settings);
  const auto chosen_uid = leaves_user_to_image(asked) ? uids.task : std::nullopt;

  Json pod{{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata_of(launch, installation)}};
  if (chosen_uid) pod["metadata"]["annotations"][kChosenUidAnnotation] = std::to_string(*chosen_uid);
  Json& spec = pod["spec"];
  spec = {{"restartPolicy", "Never"},
          {"terminationGracePeriodSeconds", worker::pod_grace_period(task.kill_grace).count()},
          {"enableServiceLinks", false},
          {"volumes", volumes_of(settings)}};
  spec["nodeSelector"] = {{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", worker::PodProgram::architecture()}};
  spec["securityContext"]["seccompProfile"]["type"] = "RuntimeDefault";
  if (text_at(asked, {"spec", "serviceAccountName"}).empty() && text_at(asked, {"spec", "serviceAccount"}).empty())
    spec["automountServiceAccountToken"] = false;
  // Nobody removes the pod of a `try` that was killed, so it must not keep its share of a node for ever.
  if (installation.is_temporary) {
    const Duration life = kTemporaryPodStart + worker::longest_pod_attempt(task.timeout, task.kill_grace);
    spec["activeDeadlineSeconds"] = std::chrono::ceil<std::chrono::seconds>(life).count();
  }
  spec["initContainers"].push_back(setup_container(settings, asked, uids));
  Json& container = spec["containers"].emplace_back(task_container(launch, settings));
  if (!allows_root(asked)) container["securityContext"] = restricted_context(chosen_uid);
  return with_overrides(std::move(pod), task, settings);
}

bool depends_on_image_user(const Launch& launch, const Settings& settings) {
  return leaves_user_to_image(with_overrides({}, launch.dag->tasks.at(launch.spec), settings));
}

const std::string& namespace_of(const Task& task, const Settings& settings) {
  return task.extras->kubernetes->name_space.empty() ? settings.name_space : task.extras->kubernetes->name_space;
}

}  // namespace dagward::kubernetes
