#pragma once

#include "dagfile/keys/keys.hpp"

namespace dagward::dagfile {

/// Once the tasks are read: reports each `${{ }}` that names no param, no axis of its task, or no task upstream.
void check_references(const Value& tasks, const DagDraft& draft);

}  // namespace dagward::dagfile
