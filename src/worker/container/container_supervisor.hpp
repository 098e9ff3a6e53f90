#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "worker/container/container.hpp"

namespace dagward::worker {

using Warn = std::function<void(const std::string&)>;

/// Asks until the container is proved gone, however long its engine is away, and then lets this account remove what it
/// wrote. False if a stop came first.
bool clear_away(Container& container, const ContainerHandle& handle, const std::stop_token& stop, const Warn& warn);

/// Sees an attempt's container through on a thread of its own, so that a slow engine puts off neither the log, the
/// deadlines nor the daemon. It raises SIGCHLD when it has news, as a task's process would.
///
/// While it lives the worker is no subreaper: Podman leaves helpers behind that other containers need.
class ContainerSupervisor {
 public:
  struct ChangeNotice {
    std::string image_digest;
    std::string warning;
    std::optional<ContainerEnd> end;
    bool is_gone = false;
  };

  /// `job` has a container, and outlives this. Throws `std::system_error`.
  ContainerSupervisor(const Job& job, int log);
  ~ContainerSupervisor();
  ContainerSupervisor(const ContainerSupervisor&) = delete;
  ContainerSupervisor& operator=(const ContainerSupervisor&) = delete;

  void terminate() { terminating_.request_stop(); }
  void kill() { killing_.request_stop(); }
  [[nodiscard]] ChangeNotice news() const;

 private:
  void see_through(const Job& job, int log, const std::stop_token& quitting);
  bool await_end(const std::stop_token& stop);
  void tell(const std::function<void(ChangeNotice&)>& change);

  ContainerHandle handle_;
  std::unique_ptr<Container> container_;
  std::stop_source terminating_;
  std::stop_source killing_;
  mutable std::mutex mutex_;  ///< Guards `news_`.
  ChangeNotice news_;
  std::jthread thread_;
};

}  // namespace dagward::worker
