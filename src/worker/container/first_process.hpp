#pragma once

// The first process of a container that has `run` text. Such a process ignores signals that it has no handler for, and
// its exit kills all others. So it is a shell script of Dagward's, which runs the text as the second process, waits for
// what that leaves running, and writes down how it all ended.

#include <optional>

#include "dagward/worker/container_cli.hpp"
#include "worker/runtime/leftover_report.hpp"

namespace dagward::worker {

struct FirstProcessReport {
  std::optional<int> exit_code;  ///< The script's exit code. There is none if the first process was killed.
  bool got_sigterm = false;
  bool ran_out_of_memory = false;  ///< The script got SIGKILL, and the container's cgroup has counted a kill.
  bool lacks_pipefail = false;     ///< The script was not run, because it has a pipeline and no shell has `pipefail`.
  LeftoverReport leftovers;
};

/// Returns the mounts, the entrypoint, the image and the command, which end the arguments of `create`.
Arguments first_process_arguments(const Job& job, const ContainerHandle& handle);

/// Makes the files that those arguments mount from the client's folder. Throws `std::system_error`.
void write_first_process_files(const Job& job, const ContainerHandle& handle);

FirstProcessReport read_first_process_report(const ContainerHandle& handle);

}  // namespace dagward::worker
