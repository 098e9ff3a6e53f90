#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// A process as `/proc` shows it. The pid and the start time together name it for the whole boot.
struct Process {
  pid_t pid = 0;
  std::int64_t start_time = 0;
  pid_t parent = 0;
  pid_t session = 0;
  std::string name;
  bool dead = false;  ///< Whether the process has exited, and only waits to be reaped.
  Bytes resident = 0;
};

/// Returns nothing if there is no such process. It throws `std::system_error` like `read_proc_file`.
std::optional<Process> find_process(pid_t pid);

/// Returns the `start_time` that a process would get if it started now.
std::int64_t ticks_since_boot();

/// Returns the pids of all processes, in rising order.
std::vector<pid_t> list_pids();

Path proc_path(pid_t pid, std::string_view entry);

/// Returns nothing if the process is gone, or is hidden from this account. Any other failure, such as a lack of
/// descriptors, throws `std::system_error`, so that it cannot pass for the end of a process.
std::optional<std::string> read_proc_file(pid_t pid, std::string_view entry, Bytes most);

/// Signals the process if it still exists, and never another that has been given its pid since. No signal is sent while
/// descriptors are short, so a caller that relies on it must look for the process again.
void signal_process(const Process& process, int signal);

/// Returns the process's resident memory, with each shared page divided among the processes that share it.
Bytes proportional_memory(const Process& process);

/// Returns a name such as `SIGKILL` or `SIGSEGV`.
std::string signal_name(int signal);

}  // namespace dagward::os
