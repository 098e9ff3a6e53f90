#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Whether the name ends in `.yaml` or `.yml`, in any letter case.
bool has_yaml_ending(std::string_view name);

/// Whether a file or folder of this name is ignored, which it is if the name starts with `.` or `_`.
bool is_passed_over(std::string_view name);

struct Listing {
  std::vector<std::string> files;                 ///< The paths of the DAG files, sorted.
  std::map<std::string, std::string> unreadable;  ///< The error for each folder that could not be listed.
  bool has_disabled_files = false;
};

/// Callbacks that are called for each folder before it is listed, and for each symlink before it is followed.
struct Visitor {
  std::function<void(const os::Path&)> folder = [](const os::Path&) {};
  std::function<void(const os::Path&)> symlink = [](const os::Path&) {};
};

/// Lists the DAG files under `root`. It follows symlinks, enters no folder twice, and does not enter `left_out`.
Listing list_dag_files(const os::Path& root, const os::Path& left_out = {}, const Visitor& visitor = {});

}  // namespace dagward::dagfile
