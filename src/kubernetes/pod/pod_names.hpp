#pragma once

// The names by which Dagward knows its pods. A running pod may be from an earlier version, so none of them may change.

#include <string>
#include <string_view>

#include "dagward/model/attempt.hpp"

namespace dagward::kubernetes {

inline constexpr const char* kInstallationLabel = "dagward/installation";
/// It keeps a deleted pod's object, and so the kubelet's report of its end, until the outcome is committed.
inline constexpr const char* kFinalizer = "dagward/result";
/// The uid that Dagward gave the task because of its image's user. The annotation is missing if it gave none.
inline constexpr const char* kChosenUidAnnotation = "dagward/chosen-uid";
inline constexpr const char* kRunsVolume = "dagward-runs";

/// The name of an attempt's pod. It is the same each time, so that a second pod cannot be made beside the first.
std::string pod_name(std::string_view installation, const Launch& launch);

/// Turns any text into the value of a label, as far as its letters allow. The result may be empty.
std::string label_value(std::string_view text);

}  // namespace dagward::kubernetes
