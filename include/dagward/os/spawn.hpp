#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>
#include <vector>

#include "dagward/model/definition/dag.hpp"
#include "dagward/os/cgroup.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::os {

/// Lets a child be made before it is known whether it may run.
struct SpawnGate {
  int socket = -1;
  std::string password;  ///< The child runs its program only if this is what comes next on the socket, where it stays.
  Duration patience{};
};

/// Describes a child process to start. The child gets a session of its own, default signal handling, and only the
/// variables and descriptors that are listed here.
struct Spawn {
  std::vector<std::string> argv;  ///< A name without a slash is looked up in the `PATH` of `env`.
  std::string program;            ///< If set, this is executed in place of `argv[0]`.
  Variables env;
  Path workdir = "/";
  std::vector<int> descriptors;  ///< They become the child's descriptors 0, 1, 2 and so on.
  std::optional<Account> account;
  std::optional<rlim_t> open_files;  ///< The child's soft limit on open files, in place of this process's.
  /// Whether the kernel should kill the child first when memory runs out. If so, the calling process must have only one
  /// thread, and must not ignore any signal.
  bool is_task = false;
  /// If set, the child is in this cgroup from its start. The calling process must then have only one thread.
  const CgroupEntrance* entrance = nullptr;
  /// If the gate does not open, `spawn` fails with `ECANCELED`. It blocks for as long as the child waits.
  std::optional<SpawnGate> gate;
  int signal_at_parent_exit = 0;  ///< If it is set, the child gets this signal when the calling thread ends.
};

/// Starts the child, and returns its pid once the program has been executed. Throws `std::system_error`, with a message
/// that names the step that failed.
pid_t spawn(const Spawn& request);

/// Waits for a child, and gives its wait status.
int reap(pid_t child);

}  // namespace dagward::os
