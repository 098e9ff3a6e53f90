#pragma once

// The readers of the keys that a task's `kubernetes` and the configuration's have in common.

#include "dagward/dagfile/value.hpp"

namespace dagward::dagfile {

/// Reads a part of a pod as JSON text, and reports a field that would take over Dagward's part.
void read_pod(const Value& value, std::string& json);
void read_namespace(const Value& value, std::string& name);

}  // namespace dagward::dagfile
