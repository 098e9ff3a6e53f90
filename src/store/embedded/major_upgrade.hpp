#pragma once

#include "store/embedded/cluster_folder.hpp"

namespace dagward::store {

/// Replaces the cluster `data` by one of a newer major version, which has the same databases, roles and settings. The
/// old cluster is removed only once every table has been found to have the same rows in both. If this throws, or the
/// process is killed, `settle_upgrade` leaves exactly one of the two. No server may be running.
void upgrade_cluster(const ClusterFolder& folder, const ServerPrograms& from, const ServerPrograms& to,
                     const os::Fd& lock);

/// Clears up after an upgrade that has ended in any way. No server may be running.
void settle_upgrade(const os::Path& folder);

/// Returns where the cluster is, or would be. That is not `data` if an upgrade was killed between its two renames.
os::Path cluster_in(const os::Path& folder);

}  // namespace dagward::store
