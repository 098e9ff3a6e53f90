#pragma once

#include <stop_token>

#include "dagward/worker/container_cli.hpp"
#include "worker/runtime/task_runtime.hpp"

namespace dagward::worker {

/// One container of Docker or Podman. Every call blocks, returns soon after a stop is requested, and gives its error
/// in words for an operator. Destroying this object ends the engine's clients, and leaves the container as it is.
///
/// The container is created and started in two steps. So a client that is still running after its worker has died
/// cannot start a container that has been removed meanwhile.
class Container {
 public:
  explicit Container(ContainerHandle handle, std::string cgroup = "")
      : handle_(std::move(handle)), cgroup_(std::move(cgroup)) {}

  [[nodiscard]] const ContainerHandle& handle() const { return handle_; }

  /// Creates the container without running anything, and returns its image's digest. If the error is empty, the client
  /// has written it to `log`.
  Result<std::string> create(Job job, int log, const std::stop_token& stop);
  /// Takes the place of `create` and `start` for a container that another worker has started. It returns why the
  /// attempt cannot go on, or an empty text if it can. An error means that the caller should try again.
  Result<std::string> take_over(const Job& job, int log, const std::stop_token& stop);
  [[nodiscard]] const std::string& id() const { return id_; }
  /// Starts the container, whose output goes to the log from now on. It must be called only once.
  void start();
  /// Waits until the container runs or has ended, and notes the cgroup that the engine has given it.
  void find_cgroup(const std::stop_token& stop);
  /// The folder of the cgroup that counts this container's memory and nothing else. It is empty until one is known.
  [[nodiscard]] const std::string& cgroup() const { return cgroup_; }
  /// Waits for the container's end. An error means that the end is not known yet, so the caller tries again. If the
  /// result is a `StartError` without a cause, the client has written the cause to the log.
  Result<TaskEnd> wait(const std::stop_token& stop);
  /// Sends SIGTERM.
  void terminate(const std::stop_token& stop);

  // These two need only the handle, so they also work for a container that another process has created.

  [[nodiscard]] Result<bool> is_running() const;
  /// Kills the container if it runs, and removes it. Success proves that it is gone.
  Result<void> remove(const std::stop_token& stop);

 private:
  void note_job(const Job& job, int log);
  Result<void> run_create(const Job& job, const ContainerJob& container, const std::stop_token& stop);
  Result<void> create_again_below_budget(const Job& job, const std::stop_token& stop);
  [[nodiscard]] Result<bool> has_same_secrets(const Job& job, const std::stop_token& stop) const;
  [[nodiscard]] TaskEnd end_of_script(int code, bool ran_out_of_memory) const;
  Result<TaskEnd> end_of_program(int code, const std::stop_token& stop);
  [[nodiscard]] Result<std::string> ask(Arguments arguments, const std::stop_token& stop) const;
  [[nodiscard]] Result<Arguments> inspect(const char* format, std::size_t count, const std::stop_token& stop) const;
  [[nodiscard]] Result<bool> exists(const std::stop_token& stop) const;
  [[nodiscard]] Result<std::string> digest_of(const std::string& id, const std::stop_token& stop) const;
  [[nodiscard]] bool has_sign_of_kernels_kill() const;
  void attach(Arguments arguments);

  ContainerHandle handle_;
  std::string cgroup_;
  os::Fd dev_null_;
  int log_ = -1;
  Bytes memory_ = 0;
  std::string id_;
  std::string image_id_;
  bool is_podman_ = false;  ///< Podman has no service that could restart, and its events do not show a stop.
  bool has_script_ = false;
  bool signals_own_group_ = false;  ///< If so, a SIGTERM to the first process is no sign of a stop from outside.
  bool is_terminated_ = false;
  bool has_lost_output_ = false;
  bool was_engine_unreachable_ = false;
  std::optional<ContainerCliProcess>
      attached_client_;  ///< It copies the output to the log, and exits when the container does.
  std::string attach_error_;
};

}  // namespace dagward::worker
