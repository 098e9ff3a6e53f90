#pragma once

#include "dagward/dagfile/dag_change.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// A valid DAG, and the absolute path of the DAG folder that it was read from.
struct DagVersion {
  const Dag& dag;
  const os::Path& root;
};

/// Returns what starts the DAG's runs, as in `on '@daily'` or `when it is triggered`.
std::string starts_in_words(const DagVersion& version);

/// Lists the changes to when the DAG runs and to its cursors. The caller fills in their `dag` and `file`.
std::vector<DagChange> definition_changes(const DagVersion& before, const DagVersion& after);

}  // namespace dagward::dagfile
