#pragma once

#include <deque>
#include <map>
#include <set>
#include <thread>

#include "daemon/driver/attempt_runner.hpp"
#include "daemon/jobs/idle_cores.hpp"
#include "daemon/jobs/job_source.hpp"
#include "daemon/jobs/runner_options.hpp"
#include "dagward/os/cgroup.hpp"
#include "dagward/worker/lineage.hpp"
#include "dagward/worker/pool.hpp"

namespace dagward::daemon {

/// Runs attempts on this machine: it makes a job of each launch, and gives it to the pool of workers. That pool is the
/// task service's if the home has one, and otherwise this process's own.
class LocalRunner : public AttemptRunner {
 public:
  /// `config` and `jobs` must outlive it.
  LocalRunner(os::Loop& loop, const Home& home, const Config& config, JobSource& jobs, RunnerOptions options);

  void open(Listener listener) override { listener_ = std::move(listener); }
  void prepare(std::span<const Launch> launches) override;
  void start(std::vector<Launch> launches) override;
  void stop(AttemptKey key) override { pool_->stop(key); }
  void settle(std::span<const AttemptKey> keys) override;
  void reconcile(std::vector<LiveAttempt> live) override;
  [[nodiscard]] bool is_adopting() const override { return pool_->is_adopting(); }
  [[nodiscard]] bool has_strays() const override { return pool_->has_strays(); }
  [[nodiscard]] int spare_cores() const override;
  [[nodiscard]] bool is_crowded() const override { return just_started() > 2 * cores_; }

  /// Puts in force what has changed in the configuration.
  void reconfigure() { pool_->set_memory_budget(config_.memory_budget); }
  [[nodiscard]] const worker::Pool& pool() const { return *pool_; }
  /// How many attempts are running. It is right while the database is away too, when no engine counts them.
  [[nodiscard]] int running_count() const { return static_cast<int>(running_.size()); }
  /// Names the run and the task that a process is part of, if it is part of any.
  [[nodiscard]] std::optional<std::string> task_of(const worker::Lineage& process) const;

 private:
  worker::Assignment take_on(Launch launch);
  [[nodiscard]] int just_started() const;

  const Config& config_;
  JobSource& jobs_;
  Listener listener_;
  std::map<AttemptKey, Launch> launches_;
  std::set<AttemptKey> running_;                       ///< Those of `launches_` that have no outcome yet.
  std::map<AttemptKey, worker::Assignment> prepared_;  ///< Those of `launches_` that `start` has yet to name.
  int cores_ = os::usable_capacity().cores;
  IdleCores idle_cores_{static_cast<int>(std::thread::hardware_concurrency())};
  std::deque<std::pair<SteadyTime, AttemptKey>> latest_starts_;  ///< Those of `running_` that began last, oldest first.
  std::unique_ptr<worker::Pool> pool_;
};

}  // namespace dagward::daemon
