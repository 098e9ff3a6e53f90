#include "dagward/model/definition/pod_override.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "dagward/model/json.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward {
namespace {

using FieldPath = std::vector<std::string>;
using OverrideCheck = std::optional<PodOverrideProblem>;

struct RefusedField {
  std::string_view name;
  std::string_view reason;
};

constexpr std::string_view kUseRetries = "an attempt runs once; use 'retries'";
constexpr std::string_view kUseRun = "the container runs Dagward's worker; use 'run'";
constexpr std::string_view kWorkerIsFirst = "Dagward's worker has to be the container's first process";
constexpr std::string_view kUseStallTimeout = "Dagward watches the task; use 'stall_timeout'";
constexpr std::string_view kWorkerReports = "Dagward's worker reports how the task ended";

constexpr auto kRefusedInSpec = std::to_array<RefusedField>({
    {"restartPolicy", kUseRetries},
    {"activeDeadlineSeconds", "Dagward keeps the time; use 'timeout'"},
    {"terminationGracePeriodSeconds", "use 'kill_grace'"},
    {"hostPID", kWorkerIsFirst},
    {"shareProcessNamespace", kWorkerIsFirst},
});

constexpr auto kRefusedInTaskContainer = std::to_array<RefusedField>({
    {"image", "use the task's 'image'"},
    {"command", kUseRun},
    {"args", kUseRun},
    {"workingDir", "use the task's 'workdir'"},
    {"restartPolicy", kUseRetries},
    {"restartPolicyRules", kUseRetries},
    {"livenessProbe", kUseStallTimeout},
    {"startupProbe", kUseStallTimeout},
    {"lifecycle", "a hook would run outside the attempt; put it in 'run'"},
    {"terminationMessagePath", kWorkerReports},
    {"terminationMessagePolicy", kWorkerReports},
});

FieldPath below(FieldPath path, std::string_view key) {
  path.emplace_back(key);
  return path;
}

PodOverrideProblem cannot_set(FieldPath path, std::string_view reason) {
  return {std::move(path), fmt::format("cannot be set: {}", reason)};
}

OverrideCheck find_refused(const Json& map, const FieldPath& path, std::span<const RefusedField> refused) {
  for (const auto& [name, reason] : refused) {
    if (map.contains(name)) return cannot_set(below(path, name), reason);
  }
  return std::nullopt;
}

OverrideCheck allow_only(const Json& map, const FieldPath& path, std::span<const std::string_view> allowed,
                         std::string_view reason) {
  if (!map.is_object()) return PodOverrideProblem{path, "must be a map"};
  for (const auto& [key, value] : map.items()) {
    if (std::ranges::count(allowed, key) == 0)
      return cannot_set(below(path, key), std::string(reason) + did_you_mean(key, allowed));
  }
  return std::nullopt;
}

/// Checks that `map[list]`, if it is there, is a list of maps that `key` tells apart, and has `check` look at each.
OverrideCheck check_items(const Json& map, const FieldPath& above, const char* list, const char* key, auto check) {
  const auto items = map.find(list);
  if (items == map.end()) return std::nullopt;
  const FieldPath path = below(above, list);
  if (!items->is_array()) return PodOverrideProblem{path, "must be a list"};
  std::set<std::string> seen;
  for (const Json& item : *items) {
    const FieldPath place = below(path, std::to_string(seen.size()));
    if (!item.contains(key) || !item[key].is_string())
      return PodOverrideProblem{place, fmt::format("must be a map with a '{}'", key)};
    const auto& name = item[key].get_ref<const std::string&>();
    if (!seen.insert(name).second) return PodOverrideProblem{below(place, key), "is the same as an earlier one"};
    if (OverrideCheck problem = check(item, name, place)) return problem;
  }
  return std::nullopt;
}

OverrideCheck check_metadata(const Json& metadata) {
  const FieldPath path{"metadata"};
  if (metadata.contains("namespace")) return cannot_set(below(path, "namespace"), "put 'namespace' beside 'pod'");
  if (auto problem = allow_only(metadata, path, names("labels", "annotations"),
                                "Dagward names and owns the pod, so only labels and annotations can be added"))
    return problem;
  for (const auto& [part, map] : metadata.items()) {
    if (!map.is_object()) return PodOverrideProblem{below(path, part), "must be a map"};
    for (const auto& [key, value] : map.items()) {
      const FieldPath place = below(below(path, part), key);
      if (key.starts_with(std::string(kOwnPrefix) + '/')) return cannot_set(place, "Dagward finds its pods by these");
      if (!value.is_string() && !value.is_null()) return PodOverrideProblem{place, "must be text; put it in quotes"};
    }
  }
  return std::nullopt;
}

OverrideCheck check_volume(const Json& /*volume*/, const std::string& name, const FieldPath& path) {
  if (!name.starts_with(kOwnPrefix)) return std::nullopt;
  return PodOverrideProblem{below(path, "name"),
                            fmt::format("cannot start with '{}', as Dagward's own volumes do", kOwnPrefix)};
}

OverrideCheck check_mount(const Json& /*mount*/, const std::string& folder, const FieldPath& path) {
  if (!folder.starts_with(kOwnMountPrefix)) return std::nullopt;
  return PodOverrideProblem{below(path, "mountPath"),
                            fmt::format("cannot start with {}, where Dagward has its files", kOwnMountPrefix)};
}

OverrideCheck check_variable(const Json& variable, const std::string& name, const FieldPath& path) {
  if (name.starts_with("DAGWARD_")) return PodOverrideProblem{below(path, "name"), "is a variable that Dagward sets"};
  if (variable.contains("value") && !variable["value"].is_string())
    return PodOverrideProblem{below(path, "value"), "must be text; put it in quotes"};
  return std::nullopt;
}

OverrideCheck check_container(const Json& container, const std::string& name, const FieldPath& path) {
  if (name == kSetupContainer) return PodOverrideProblem{below(path, "name"), "is that of Dagward's init container"};
  if (name != kTaskContainer) return std::nullopt;
  if (auto problem = find_refused(container, path, kRefusedInTaskContainer)) return problem;
  if (auto problem = check_items(container, path, "volumeMounts", "mountPath", check_mount)) return problem;
  return check_items(container, path, "env", "name", check_variable);
}

OverrideCheck check_init_container(const Json& container, const std::string& name, const FieldPath& path) {
  if (name == kTaskContainer) return PodOverrideProblem{below(path, "name"), "is that of the task's container"};
  if (name != kSetupContainer) return std::nullopt;
  return allow_only(container, path, names("name", "resources", "securityContext", "imagePullPolicy"),
                    "Dagward's init container takes only resources, securityContext and imagePullPolicy");
}

OverrideCheck check_spec(const Json& spec) {
  const FieldPath path{"spec"};
  if (!spec.is_object()) return PodOverrideProblem{path, "must be a map"};
  if (auto problem = find_refused(spec, path, kRefusedInSpec)) return problem;
  if (auto problem = check_items(spec, path, "containers", "name", check_container)) return problem;
  if (auto problem = check_items(spec, path, "initContainers", "name", check_init_container)) return problem;
  return check_items(spec, path, "volumes", "name", check_volume);
}

}  // namespace

std::string PodOverrideProblem::text() const {
  std::string field = "pod";
  for (const std::string& key : path) field += parse_integer(key) ? "[" + key + "]" : "." + key;
  return fmt::format("'{}' {}", one_line(field), why);
}

std::optional<PodOverrideProblem> pod_override_problem(const Json& pod) {
  if (auto problem = allow_only(pod, {}, names("metadata", "spec"), "'pod' takes only metadata and spec"))
    return problem;
  if (auto problem = pod.contains("metadata") ? check_metadata(pod["metadata"]) : std::nullopt) return problem;
  return pod.contains("spec") ? check_spec(pod["spec"]) : std::nullopt;
}

std::optional<std::string> namespace_problem(std::string_view text) {
  if (!text.empty() && text.size() <= 63 && !text.starts_with('-') && !text.ends_with('-') &&
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos)
    return std::nullopt;
  return in_quotes(text) + " cannot name a namespace: use up to 63 small letters and digits, with '-' between them";
}

}  // namespace dagward
