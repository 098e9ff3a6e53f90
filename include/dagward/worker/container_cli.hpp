#pragma once

#include <stop_token>

#include "dagward/os/spawn.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

using Arguments = std::vector<std::string>;

/// Returns those of this process's variables that Docker's or Podman's client needs to find its engine. None holds a
/// secret.
Variables engine_variables();

/// Whether the container client, or the dynamic loader that starts it, would act on this variable.
bool affects_container_cli(std::string_view name);

/// One running process of the container client. Destroying the object ends that process, but no container.
class ContainerCliProcess {
 public:
  /// Starts the client. `request.argv` is appended to the client's command, and `request.env` is added to its
  /// variables. Throws `std::system_error`.
  ContainerCliProcess(const ContainerCli& client, os::Spawn request);
  ~ContainerCliProcess();
  ContainerCliProcess(const ContainerCliProcess&) = delete;
  ContainerCliProcess& operator=(const ContainerCliProcess&) = delete;

  /// Waits until the client exits, a stop is requested, or `patience` runs out. Returns whether the client has exited.
  bool wait(const std::stop_token& stop, std::optional<Duration> patience = std::nullopt);
  [[nodiscard]] bool has_succeeded() const { return status_ == 0; }

 private:
  pid_t pid_;
  os::Fd process_;
  std::optional<int> status_;
};

/// Runs the client to its end, and returns what it printed, or why it failed.
Result<std::string> run_container_cli(const ContainerCli& client, Arguments arguments, const std::stop_token& stop = {},
                                      Duration patience = 1min, std::string_view input = "");

/// Picks the line that gives the reason from the output of a client that has failed.
std::string container_cli_error(std::string_view printed);

/// Sleeps for `span`, or until a stop is requested.
void rest(const std::stop_token& stop, Duration span);

}  // namespace dagward::worker
