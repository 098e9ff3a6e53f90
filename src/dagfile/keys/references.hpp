#pragma once

#include "dagfile/keys/keys.hpp"

namespace dagward::dagfile {

/// Reports each `${{ }}` that names no param, no axis of its task, or no task upstream. Call it once the tasks have
/// been read.
void check_references(const Value& tasks, const DagDraft& draft);

}  // namespace dagward::dagfile
