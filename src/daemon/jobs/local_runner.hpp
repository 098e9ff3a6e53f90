#pragma once

#include "daemon/background/background_calls.hpp"
#include "daemon/driver/attempt_runner.hpp"
#include "daemon/jobs/job_maker.hpp"
#include "dagward/worker/pool.hpp"

namespace dagward::daemon {

/// Runs attempts on this machine: it makes a job of each launch, and gives it to the pool of workers.
class LocalRunner : public AttemptRunner {
 public:
  struct Options {
    bool ends_with_daemon = false;  ///< No later daemon will adopt the attempts, so they must not outlive this one.
    /// Takes a warning about an attempt, for the daemon's log.
    std::function<void(std::string_view)> warn = [](std::string_view) {};
  };

  /// `config` and `background` must outlive it.
  LocalRunner(os::Loop& loop, const Home& home, const Config& config, BackgroundCalls& background, Options options);

  void open(Listener listener) override { listener_ = std::move(listener); }
  void start(std::vector<Launch> launches) override { pool_.start(std::move(launches)); }
  void stop(AttemptKey key) override { pool_.stop(key); }
  void settle(std::span<const AttemptKey> keys) override { pool_.settle(keys); }
  void reconcile(std::vector<LiveAttempt> live) override { pool_.reconcile(std::move(live)); }
  [[nodiscard]] bool is_adopting() const override { return pool_.is_adopting(); }
  [[nodiscard]] bool has_strays() const override { return pool_.has_strays(); }

  [[nodiscard]] bool has_unfinished_attempts() const { return pool_.has_unfinished_attempts(); }

 private:
  worker::Pool::PendingJob prepare_job(const Launch& launch, worker::Pool::JobReceiver receive);
  [[nodiscard]] Result<worker::Job> make_job(const Launch& launch, const Lookups& lookups) const;

  const Config& config_;
  BackgroundCalls& background_;
  Options options_;
  Listener listener_;
  JobMaker jobs_;
  worker::Pool pool_;
};

}  // namespace dagward::daemon
