#pragma once

#include "dagward/model/definition/tree.hpp"
#include "dagward/model/units.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Returns the tree that a folder of DAG files leads to now. It has no revision.
Result<Tree> present_tree(const os::Path& folder);

}  // namespace dagward::dagfile
