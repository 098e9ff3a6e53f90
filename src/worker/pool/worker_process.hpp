#pragma once

// Workers as `/proc` shows them. This needs no help from a worker, so it also works for one that is frozen, that is of
// an earlier build, or whose socket and record have been deleted.

#include <optional>
#include <vector>

#include "dagward/os/process.hpp"
#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// How the folder that a worker or a record names relates to this home's.
enum class Origin : std::uint8_t { ThisHome, OtherHome, Vanished };

struct WorkerProcess {
  os::Process process;
  std::string name;  ///< The name of the worker's socket and record, without their suffixes.
  Origin origin = Origin::ThisHome;
};

/// Returns this account's living workers, of any home. `folder` is this home's folder of workers.
std::vector<WorkerProcess> find_workers(const os::Path& folder);

/// Compares the folder at `theirs`, as that process sees it, with the one at `ours`. A process in a container may know
/// another folder by the same path.
Origin origin_of(const os::Process& process, const os::Path& theirs, const os::Path& ours);

bool is_living(const os::Process& process);

/// Opens the record that the worker has open, even if it has been deleted. The result is empty if there is none.
os::Fd open_record_of(const os::Process& worker);
std::optional<Status> read_record(const os::Fd& file);

/// While a worker lives, all of its task's processes descend from it, so none can hide.
void kill_with_descendants(const os::Process& worker);

}  // namespace dagward::worker
