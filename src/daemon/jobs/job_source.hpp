#pragma once

#include "daemon/background/background_calls.hpp"
#include "daemon/jobs/job_maker.hpp"
#include "dagward/worker/pool.hpp"

namespace dagward::daemon {

/// Gives the pools their jobs, and keeps the look-ups for those off the loop. It lives on the loop.
class JobSource {
 public:
  /// `config` and `background` must outlive it. `ends_with_daemon` says that no later daemon will adopt the attempts.
  JobSource(const Home& home, const Config& config, BackgroundCalls& background, bool ends_with_daemon)
      : home_(home), config_(config), background_(background), ends_with_daemon_(ends_with_daemon), maker_(home) {}

  /// Either calls the receiver at once and returns null, or calls it later on the loop.
  worker::Pool::PendingJob prepare(const Launch& launch, worker::Pool::JobReceiver receive);

  [[nodiscard]] const JobMaker& maker() const { return maker_; }

 private:
  worker::Pool::PendingJob prepare_here(const Launch& launch, worker::Pool::JobReceiver receive);
  [[nodiscard]] Result<worker::Job> make_job(const Launch& launch, const Lookups& lookups) const;

  Home home_;
  os::Path trees_ = std::filesystem::weakly_canonical(home_.trees());
  const Config& config_;
  BackgroundCalls& background_;
  bool ends_with_daemon_;
  JobMaker maker_;
};

}  // namespace dagward::daemon
