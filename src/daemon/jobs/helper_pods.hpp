#pragma once

#include <vector>

#include "dagward/kubernetes/settings.hpp"
#include "dagward/model/attempt.hpp"

namespace dagward::daemon {

/// A helper pod that has not ended after this long has the reason `RunTimeout`.
inline constexpr Duration kHelperPodPatience = 60s;

/// Runs a task of Dagward's own in each namespace, in the way of any other, and returns the outcomes in their order.
/// All that the task does is to remove `run_folder` from the `run_volume`, if there is one. It blocks until the pods
/// are gone, and throws `std::system_error`.
std::vector<Outcome> run_helper_pods(const kubernetes::Settings& settings, const std::vector<std::string>& namespaces,
                                     const std::string& run_folder);

}  // namespace dagward::daemon
