#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// `.yaml` or `.yml` in any letter case.
bool has_yaml_ending(std::string_view name);

/// Names that start with `.` or `_`.
bool is_passed_over(std::string_view name);

struct Listing {
  std::vector<std::string> files;                 ///< In order.
  std::map<std::string, std::string> unreadable;  ///< The error for each folder that could not be listed.
  bool has_parked_files = false;
};

/// Told of each folder before it is listed, and of each symlink before it is followed.
struct Visitor {
  std::function<void(const os::Path&)> folder = [](const os::Path&) {};
  std::function<void(const os::Path&)> symlink = [](const os::Path&) {};
};

/// The DAG files under `root`, following symlinks, and entering no folder twice. `left_out` is not entered at all.
Listing list_dag_files(const os::Path& root, const os::Path& left_out = {}, const Visitor& visitor = {});

}  // namespace dagward::dagfile
