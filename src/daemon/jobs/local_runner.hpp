#pragma once

#include <map>

#include "daemon/background/background_calls.hpp"
#include "daemon/driver/attempt_runner.hpp"
#include "daemon/jobs/job_maker.hpp"
#include "dagward/worker/lineage.hpp"
#include "dagward/worker/pool.hpp"

namespace dagward::daemon {

/// Runs attempts on this machine: it makes a job of each launch, and gives it to the pool of workers. That pool is the
/// task service's if the home has one, and otherwise this process's own.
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
  void start(std::vector<Launch> launches) override;
  void stop(AttemptKey key) override { pool_->stop(key); }
  void settle(std::span<const AttemptKey> keys) override;
  void reconcile(std::vector<LiveAttempt> live) override;
  [[nodiscard]] bool is_adopting() const override { return pool_->is_adopting(); }
  [[nodiscard]] bool has_strays() const override { return pool_->has_strays(); }

  /// Puts in force what has changed in the configuration.
  void reconfigure() { pool_->set_memory_budget(config_.memory_budget); }
  [[nodiscard]] const worker::Pool& pool() const { return *pool_; }
  /// Names the run and the task that a process is part of, if it is part of any.
  [[nodiscard]] std::optional<std::string> task_of(const worker::Lineage& process) const;

 private:
  worker::Assignment take_on(Launch launch);
  worker::Pool::PendingJob prepare_job(AttemptKey key, worker::Pool::JobReceiver receive);
  [[nodiscard]] Result<worker::Job> make_job(const Launch& launch, const Lookups& lookups) const;

  Home home_;
  const Config& config_;
  BackgroundCalls& background_;
  Options options_;
  Listener listener_;
  JobMaker jobs_;
  std::map<AttemptKey, Launch> launches_;
  std::unique_ptr<worker::Pool> pool_;
};

}  // namespace dagward::daemon
