#pragma once

#include <string>
#include <vector>

#include "dagward/dagfile/checked.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Checks the text of a DAG file. `path` gives the default id and the folder, and diagnostics show it as it is. If the
/// text names bases or a file of holidays, this reads them wherever they are, and a diagnostic may be about one of
/// them.
Checked check_text(const os::Path& path, std::string_view bytes, const std::string& default_timezone);

/// Reads and checks a DAG file. A file that cannot be read gives a diagnostic too.
Checked check_file(const os::Path& path, const std::string& default_timezone);

/// Checks several files together. It also refuses a file whose id an earlier file has, and one whose `after` leads back
/// to itself. A file's bases must be inside the outermost of `dag_folders` that holds the file, if any does.
///
/// A file that the daemon would pass over for its name gets the diagnostics of the DAG files that extend it. Those are
/// looked for in its DAG folder, or beside it if it is in none.
std::vector<Checked> check_files(const std::vector<std::string>& paths, const std::string& default_timezone,
                                 const std::vector<os::Path>& dag_folders = {}, const FurtherCheck& further = {});

/// Returns the diagnostics of the files in order. One that several files have is listed once, with all its users.
std::vector<Diagnostic> distinct_diagnostics(const std::vector<Checked>& files);

/// The JSON Schema of a DAG file.
std::string json_schema();

}  // namespace dagward::dagfile
