#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dagward/dagfile/source.hpp"
#include "dagward/model/definition/dag.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

struct Checked {
  std::string id;  ///< The DAG's id. For an invalid file, it is the best guess.
  DagPtr dag;      ///< Null if there are diagnostics.
  std::vector<Diagnostic> diagnostics;
};

/// Is called with the absolute path of each other file that a DAG file names, just before that file is read.
using BeforeReading = std::function<void(const std::string& path)>;

/// Checks the text of a DAG file. `path` gives the default id and the folder, and diagnostics show it as it is. If the
/// text names a file of holidays, this reads it, and a diagnostic may then be about that file.
Checked check_text(const os::Path& path, std::string_view bytes, const std::string& default_timezone,
                   const BeforeReading& before_reading = {});

/// Reads and checks a DAG file. A file that cannot be read gives a diagnostic too.
Checked check_file(const os::Path& path, const std::string& default_timezone, const BeforeReading& before_reading = {});

/// Checks several files together. It also refuses a file whose id an earlier file has, and one whose `after` leads back
/// to itself.
std::vector<Checked> check_files(const std::vector<std::string>& paths, const std::string& default_timezone);

/// The JSON Schema of a DAG file.
std::string json_schema();

}  // namespace dagward::dagfile
