#pragma once

#include <memory>
#include <stop_token>

#include "dagward/worker/job.hpp"
#include "worker/process/leftovers.hpp"

namespace dagward::worker {

/// How the work in a container ended, if nobody stopped it.
struct ContainerEnd {
  std::optional<int> exit_code;
  std::optional<Reason> reason;  ///< For what the exit code does not tell.
  std::string cause;             ///< For `StartError`, empty if the end of the log has it.
  LeftoverReport leftovers;
  bool has_lost_output = false;  ///< For some time, nothing copied its output to the log.
};

/// Work that is no descendant of the worker: start it, stop it, prove that it is gone.
/// Every call blocks, returns soon after a stop is requested, and gives its error in words for an operator.
class Container {
 public:
  virtual ~Container() = default;

  /// Gets it ready and gives its image's digest. Nothing has run yet. An empty error is at the end of the log.
  virtual Result<std::string> create(const Job& job, int log, std::stop_token stop) = 0;
  /// Once only. Its output goes to the log from now on.
  virtual void start() = 0;
  /// An error means that its end is not known yet, so call again.
  virtual Result<ContainerEnd> wait(std::stop_token stop) = 0;
  /// Sends SIGTERM.
  virtual void terminate(std::stop_token stop) = 0;

  /// Kills it, if need be. Success proves that it is gone. This and `release_files` need nothing but the handle.
  virtual Result<void> remove(std::stop_token stop) = 0;
  /// Once it is gone: lets this account remove what it wrote as another.
  virtual Result<void> release_files(std::stop_token stop) = 0;
};

std::unique_ptr<Container> container_of(ContainerHandle handle);

}  // namespace dagward::worker
