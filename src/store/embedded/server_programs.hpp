#pragma once

// Where PostgreSQL's programs are. A cluster can be read only by the major version that made it, and a distribution's
// upgrade removes that version. So a copy of its server is kept beside the cluster.

#include <optional>

#include "store/embedded/cluster_folder.hpp"

namespace dagward::store {

/// Returns where in the cluster's folder the copy of this version is kept.
os::Path copy_folder(int major, const os::Path& folder);

/// Returns the newest major version that is installed.
std::optional<ServerPrograms> newest_programs();

/// Returns the installed programs of this version, or else the copy in the folder. That has only `postgres` itself.
std::optional<ServerPrograms> programs_of(int major, const os::Path& folder);

/// Copies the server and all that it loads into the folder, unless that is done, and removes copies of other versions.
/// It makes none while the disk is nearly full, nor of programs that are not laid out as Debian's are.
void keep_copy(const ServerPrograms& programs, const ClusterFolder& folder);

}  // namespace dagward::store
