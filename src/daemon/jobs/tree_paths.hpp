#pragma once

#include "dagward/model/definition/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::daemon {

/// Returns where a path of the DAG's file leads for a run that has this tree. A relative path begins at the tree's
/// folder. An absolute one that goes through the symlink to the DAG folder goes to that link's target for the run.
os::Path path_in_tree(const os::Path& written, const Dag& dag, const Tree& tree);

}  // namespace dagward::daemon
