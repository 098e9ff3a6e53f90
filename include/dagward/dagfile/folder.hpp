#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Whether the name ends in `.yaml` or `.yml`, in any letter case.
bool has_yaml_ending(std::string_view name);

/// Whether a file or folder of this name is ignored, which it is if the name starts with `.` or `_`.
bool is_passed_over(std::string_view name);

/// Whether a file of this name, such as `dbt_project.yml`, marks its folder as another tool's project.
bool is_marker_file(std::string_view name);

inline constexpr std::string_view kIgnoreFileName = ".dagwardignore";

struct Listing {
  std::vector<std::string> files;                 ///< The paths of the DAG files, sorted.
  std::map<std::string, std::string> unreadable;  ///< The error for each folder that could not be listed.
  bool has_disabled_files = false;
  std::set<std::string> ignored;                   ///< The YAML files and the folders that a `.dagwardignore` names.
  std::map<std::string, std::string> other_tools;  ///< For each YAML file that belongs to another tool, that tool.
};

/// Callbacks that are called for each folder before it is listed, for each symlink before it is followed, and for each
/// `.dagwardignore` before it is read.
struct Visitor {
  std::function<void(const os::Path&)> folder = [](const os::Path&) {};
  std::function<void(const os::Path&)> symlink = [](const os::Path&) {};
  std::function<void(const os::Path&)> ignore_file = [](const os::Path&) {};
};

/// Lists the DAG files under `root`. It follows symlinks, enters no folder twice, and does not enter `left_out`.
/// A folder whose `.dagwardignore` cannot be read counts as unreadable, and nothing in it is listed.
Listing list_dag_files(const os::Path& root, const os::Path& left_out = {}, const Visitor& visitor = {});

}  // namespace dagward::dagfile
