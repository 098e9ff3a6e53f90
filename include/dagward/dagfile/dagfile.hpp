#pragma once

#include <string>
#include <vector>

#include "dagward/dagfile/source.hpp"
#include "dagward/model/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

struct Checked {
  std::string id;  ///< For an invalid file, the best guess.
  DagPtr dag;      ///< Null if there are diagnostics.
  std::vector<Diagnostic> diagnostics;
};

/// `path` gives the default id and the folder, and is shown in diagnostics as it is.
Checked check_text(const os::Path& path, std::string_view bytes, const std::string& default_timezone);

/// A file that cannot be read gives a diagnostic too.
Checked check_file(const os::Path& path, const std::string& default_timezone);

/// Also refuses a file whose id an earlier one has, and one whose `after` leads back to it.
std::vector<Checked> check_files(const std::vector<std::string>& paths, const std::string& default_timezone);

/// The JSON Schema of a DAG file.
std::string json_schema();

}  // namespace dagward::dagfile
