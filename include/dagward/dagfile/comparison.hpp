#pragma once

// What the daemon would do if one version of the DAG folder took the place of another. Only the files are known here,
// so every cursor is taken to have a value.

#include <string>
#include <vector>

#include "dagward/dagfile/checked.hpp"
#include "dagward/dagfile/dag_change.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// In this file of the DAG folder, each line names a loss that is meant.
inline constexpr std::string_view kAcceptFileName = ".dagwardaccept";

struct FolderVersion {
  os::Path root;
  std::vector<std::string> paths;
  std::vector<Checked> files;  ///< There is one for each of the paths.
};

/// Lists the changes in the order of their DAGs' ids. It fails if a `.dagwardaccept` cannot be read.
Result<std::vector<DagChange>> compare_folders(const FolderVersion& old_folder, const FolderVersion& new_folder);

}  // namespace dagward::dagfile
