#pragma once

#include <string>
#include <vector>

#include "dagward/kubernetes/settings.hpp"

namespace dagward::kubernetes {

/// Asks the API server for each right that pods take in the namespace, and returns those that are missing, such as
/// `patch pods`. The error says why the server could not be asked. It blocks.
Result<std::vector<std::string>> find_missing_rights(const Access& access, const std::string& name_space);

}  // namespace dagward::kubernetes
