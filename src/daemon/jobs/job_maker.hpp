#pragma once

#include "daemon/jobs/run_folder_guard.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::daemon {

/// It lies beside this program.
inline os::Path worker_program() { return os::own_executable().parent_path() / "dagward-worker"; }

/// The account for a task's `user`, or why this daemon cannot run a task as it.
Result<os::Account> find_task_user(const std::string& name, const Config& config);

/// Turns the engine's orders into workers' jobs: the environment, the secrets, the user and the paths.
class JobMaker {
 public:
  /// Raises this process's limit on open files. Tasks get the one from before, since `select` breaks above 1,024.
  explicit JobMaker(Home home);

  /// The error is the attempt's cause.
  [[nodiscard]] Result<worker::Job> make(const Launch& launch, const Config& config) const;

 private:
  Result<void> choose_place(worker::Job& job, const Launch& launch, const Config& config) const;

  Home home_;
  mutable RunFolderGuard gate_{home_.runs()};
  std::uint64_t open_files_ = 0;
  Variables inherited_;
};

}  // namespace dagward::daemon
