#pragma once

#include "daemon/jobs/lookups.hpp"
#include "daemon/jobs/psqlrc.hpp"
#include "daemon/jobs/run_folder_permissions.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::daemon {

/// The worker's program lies beside this one.
inline os::Path worker_program() { return os::own_executable().parent_path() / "dagward-worker"; }

/// Turns the engine's orders into workers' jobs: the environment, the secrets, the user and the paths.
class JobMaker {
 public:
  /// Raises this process's limit on open files. Tasks get the one from before, since `select` breaks above 1,024.
  explicit JobMaker(Home home);

  /// With empty `lookups`, the job has all its paths but is not fit to run. The error is the attempt's cause.
  [[nodiscard]] Result<worker::Job> make(const Launch& launch, const Lookups& lookups, const Config& config) const;

 private:
  Result<void> choose_place(worker::Job& job, const Launch& launch, const Lookups& lookups, const Config& config) const;

  Home home_;
  RunFolderPermissions run_folder_permissions_{home_.runs()};
  PsqlrcFile psqlrc_{home_};
  std::uint64_t open_files_ = 0;
  Variables inherited_;
};

}  // namespace dagward::daemon
