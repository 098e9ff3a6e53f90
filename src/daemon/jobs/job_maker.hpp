#pragma once

#include "daemon/jobs/lookups.hpp"
#include "daemon/jobs/psqlrc.hpp"
#include "dagward/daemon/config.hpp"
#include "dagward/worker/assignment.hpp"

namespace dagward::daemon {

/// Turns the engine's orders into workers' jobs: the environment, the secrets, the user and the paths.
class JobMaker {
 public:
  /// Raises this process's limit on open files. Tasks get the one from before, since `select` breaks above 1,024.
  explicit JobMaker(Home home);

  [[nodiscard]] os::Path scratch_of(const Launch& launch) const;
  [[nodiscard]] worker::Assignment assignment_for(const Launch& launch, const Config& config) const;
  /// The error is the attempt's cause.
  [[nodiscard]] Result<worker::Job> make(const Launch& launch, const Lookups& lookups, const Config& config) const;

 private:
  Result<void> choose_place(worker::Job& job, const Launch& launch, const Lookups& lookups, const Config& config) const;

  Home home_;
  PsqlrcFile psqlrc_{home_};
  std::uint64_t open_files_ = 0;
  Variables inherited_;
};

}  // namespace dagward::daemon
