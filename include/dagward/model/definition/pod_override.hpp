#pragma once

// What the `pod` of a task or of the configuration may say.

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dagward {

inline constexpr std::string_view kTaskContainer = "task";
/// The init container that receives the worker.
inline constexpr std::string_view kSetupContainer = "dagward";
/// The names of Dagward's volumes start with this. So do its labels and annotations, with a slash after it.
inline constexpr std::string_view kOwnPrefix = "dagward";
/// Dagward's volumes are mounted at this path, or at paths that start with it.
inline constexpr std::string_view kOwnMountPrefix = "/.dagward";

struct PodOverrideProblem {
  /// The keys that lead to the field. An item of a list has its position here, in digits.
  std::vector<std::string> path;
  std::string why;

  /// Returns the whole message, such as `'pod.spec.restartPolicy' cannot be set: use 'retries'`.
  [[nodiscard]] std::string text() const;
};

/// Returns the first field that would take over Dagward's part of the pod, or that has a shape which cannot be merged.
/// Kubernetes checks all else when the pod is made.
std::optional<PodOverrideProblem> pod_override_problem(const nlohmann::json& pod);

/// Returns why the text cannot name a namespace, or nothing if it can.
std::optional<std::string> namespace_problem(std::string_view text);

}  // namespace dagward
