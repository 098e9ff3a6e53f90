#pragma once

#include <stop_token>

#include "dagward/os/spawn.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

using Arguments = std::vector<std::string>;

/// Those of this process's variables that a client needs to find its engine. None holds a secret.
Variables engine_variables();

/// Whether a client, or the loader that starts it, would act on this variable.
bool steers_client(std::string_view name);

/// One run of a client. Destroying it ends the client, and no container.
class ClientCall {
 public:
  /// Throws `std::system_error`. `request.argv` follows the client's command, and `request.env` adds to its variables.
  ClientCall(const ContainerCli& client, os::Spawn request);
  ~ClientCall();
  ClientCall(const ClientCall&) = delete;
  ClientCall& operator=(const ClientCall&) = delete;

  /// Whether it has exited, by the time that it does, a stop is requested or `patience` is used up.
  bool wait(const std::stop_token& stop, std::optional<Duration> patience = std::nullopt);
  [[nodiscard]] bool has_succeeded() const { return status_ == 0; }

 private:
  pid_t pid_;
  os::Fd process_;
  std::optional<int> status_;
};

/// Blocks, and gives what the client printed, or why it failed.
Result<std::string> ask_engine(const ContainerCli& client, Arguments arguments, const std::stop_token& stop = {},
                               Duration patience = 1min);

/// The line that says why, from the end of what a failed client printed.
std::string engine_complaint(std::string_view printed);

/// Sleeps, unless a stop is requested.
void rest(const std::stop_token& stop, Duration span);

/// A file in memory, for what must reach no disk.
os::Fd memory_file(std::string_view bytes = "");

}  // namespace dagward::worker
