#pragma once

// Tells the YAML files of other tools from DAG files. A name or a place only makes a file a candidate. Its content
// decides, and in doubt it is a DAG, since a DAG that is passed over would retire where it should be `broken`.

#include <optional>
#include <string_view>

#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// A kind of project, whose folder has YAML files of any name.
struct Project {
  std::string_view tool;
  std::string_view markers;    ///< The names of the files that mark its folder, with spaces between them.
  std::string_view own_names;  ///< The files and folders in that folder that the tool itself reads or writes.
};

/// Returns the kind of project that a file of this name marks, or null.
const Project* project_marked_by(std::string_view name);

/// Returns the tool that the YAML file belongs to, or nothing if it may be a DAG. `project` is the nearest one around
/// the file, or null. `first_name` is the first name on the way from the project's folder to the file.
std::optional<std::string_view> other_tool_of(const os::Path& path, const Project* project,
                                              std::string_view first_name);

}  // namespace dagward::dagfile
