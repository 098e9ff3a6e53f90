#pragma once

// Workers as `/proc` shows them. Finding one needs no help from it, so that also works for one that is frozen, that is
// of an earlier build, or whose socket and record have been deleted.

#include <optional>
#include <vector>

#include "dagward/os/process.hpp"
#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// How the folder that a worker or a record names relates to this home's.
enum class Origin : std::uint8_t { ThisHome, OtherHome, Vanished };

struct WorkerProcess {
  os::Process process;
  os::Path stem;  ///< For a worker of this home, it is in this home's folder of workers, even after a move.
  Origin origin = Origin::ThisHome;
};

/// Returns this account's living workers, of any home. `folder` is this home's folder of workers.
std::vector<WorkerProcess> find_workers(const os::Path& folder);

/// Returns the folder's device and inode, or an empty text if it is missing. A worker whose memory is private has its
/// home's number as an argument, since `origin_of` cannot look into such a process.
std::string folder_number(const os::Path& folder);

/// Compares the folder at `theirs`, as that process sees it, with the one at `ours`. A process in a container may know
/// another folder by the same path.
Origin origin_of(const os::Process& process, const os::Path& theirs, const os::Path& ours);

bool is_living(const os::Process& process);

/// Opens the record that the worker has open, even if it has been deleted. The result is empty if there is none. A
/// worker whose memory is private is instead asked to make a deleted record again, so a later call may find it.
os::Fd open_record_of(const WorkerProcess& worker);
std::optional<Status> read_record(const os::Fd& file);

/// Whether the worker has an attempt that has not ended, or that cannot be ruled out. This may block for a moment.
bool may_be_busy(const WorkerProcess& worker);

/// While a worker lives, all of its task's processes descend from it, so none can hide.
void kill_with_descendants(const os::Process& worker);

}  // namespace dagward::worker
