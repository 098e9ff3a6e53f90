#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "worker/container/container.hpp"
#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// Tries to remove the container until it is proved gone, however long its engine is unreachable, and then opens the
/// files that it wrote. Returns false if a stop was requested first.
bool remove_until_gone(Container& container, const std::stop_token& stop, const WarningHandler& warn);

/// Creates, runs and removes an attempt's container on a thread of its own, so that a slow engine delays neither the
/// log, the deadlines nor the answers to the daemon.
///
/// While that thread runs, the worker is not a subreaper, because Podman leaves helper processes behind that other
/// containers need.
class ContainerSupervisor final : public StartedTask {
 public:
  /// The job must have a container, and must outlive this object. Throws `std::system_error`.
  ContainerSupervisor(const Job& job, int log);
  ~ContainerSupervisor() override;

  TaskSnapshot poll() override;
  bool terminate() override;
  void kill() override;
  void complete_handle(Status& status) const override;
  [[nodiscard]] TaskEnd end(std::string_view log_tail) const override;

 private:
  void run_container(const Job& job, int log, const std::stop_token& quitting);
  /// These return whether there is a container to wait for. They publish any failure.
  bool create_and_start(const Job& job, int log);
  bool take_over(const Job& job, int log);
  /// Returns false if a stop was requested before the container had ended.
  bool wait_for_end(const std::stop_token& stop);
  /// Makes the change under the lock, and wakes the worker with SIGCHLD, as the exit of a child would.
  void publish(const std::function<void()>& change);
  void publish_end(TaskEnd ending);
  void publish_warning(const std::string& warning);

  Container container_;  ///< Only the thread uses it.
  std::stop_source terminating_;
  std::stop_source killing_;
  mutable std::mutex mutex_;  ///< It guards `snapshot_`, `cgroup_` and `end_`.
  TaskSnapshot snapshot_;
  std::string cgroup_ = container_.cgroup();
  TaskEnd end_;
  std::jthread thread_;
};

}  // namespace dagward::worker
