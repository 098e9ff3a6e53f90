#pragma once

// The file that lists the namespaces in which an installation may have pods, one on each line. The rights to a
// namespace do not let the daemon ask the cluster for that.

#include <set>
#include <string>

#include "dagward/os/file.hpp"

namespace dagward::kubernetes {

/// A missing file lists none.
std::set<std::string> read_namespace_list(const os::Path& file);

/// Throws `std::system_error`.
void write_namespace_list(const os::Path& file, const std::set<std::string>& names);

}  // namespace dagward::kubernetes
