#pragma once

#include <map>
#include <string>

#include "dagward/model/definition/dag.hpp"

namespace dagward::dagfile {

/// The file that has an id in one version of the folder.
struct FileOfId {
  std::string path;
  std::string path_in_folder;
  DagPtr dag;  ///< Null if the file is invalid.
};

using FilesById = std::map<std::string, FileOfId>;

/// Guesses which of the DAGs that retire were only renamed. It maps each such id to the id that appears in its place.
std::map<std::string, std::string> find_lookalikes(FilesById retired, FilesById appeared);

}  // namespace dagward::dagfile
