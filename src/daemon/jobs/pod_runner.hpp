#pragma once

#include <map>

#include "daemon/driver/attempt_runner.hpp"
#include "daemon/housekeeping/hindrance.hpp"
#include "daemon/jobs/job_source.hpp"
#include "daemon/jobs/runner_options.hpp"
#include "dagward/kubernetes/pod_pool.hpp"

namespace dagward::daemon {

/// Runs attempts as pods. It has a pool of pods, and so a thread, only while the configuration has `kubernetes`.
class PodRunner : public AttemptRunner {
 public:
  /// `config` and `jobs` must outlive it. Throws `std::system_error` if it cannot make the pool.
  PodRunner(os::Loop& loop, Home home, const Config& config, JobSource& jobs, RunnerOptions options);

  void open(Listener listener) override { listener_ = std::move(listener); }
  void start(std::vector<Launch> launches) override;
  void placed(std::span<const AttemptKey> keys) override;
  void stop(AttemptKey key) override;
  void settle(std::span<const AttemptKey> keys) override;
  void reconcile(std::vector<LiveAttempt> live) override;
  [[nodiscard]] bool is_adopting() const override { return pool_ && pool_->is_adopting(); }
  [[nodiscard]] bool has_strays() const override { return pool_ && pool_->has_strays(); }

  /// Puts these settings in force, or says why the earlier ones stay. That is so while pods would be left behind.
  [[nodiscard]] Result<void> reconfigure(const std::optional<kubernetes::Settings>& settings);

  [[nodiscard]] bool has_running_attempts() const { return pool_ && pool_->has_running_attempts(); }
  [[nodiscard]] bool is_removing_pods() const { return pool_ && pool_->is_removing(); }
  /// Why the cluster cannot be used. It is being looked into until the API server has answered, or has failed for long.
  [[nodiscard]] Hindrance outage() const;

 private:
  /// An attempt whose pod an earlier daemon has made, in a cluster that the configuration no longer names.
  struct Unreachable {
    LiveAttempt attempt;
    bool is_stop_wanted = false;
  };

  [[nodiscard]] std::unique_ptr<kubernetes::PodPool> make_pool(const kubernetes::Settings& settings);
  [[nodiscard]] kubernetes::PodAssignment assignment_for(Launch launch, std::optional<PodHandle> pod) const;
  /// Gives the outcome of an attempt that can have no pod, and returns whether it has.
  [[nodiscard]] bool refuse(const Launch& launch) const;
  void look_at_unreachable();

  os::Loop& loop_;
  Home home_;
  const Config& config_;
  JobSource& jobs_;
  RunnerOptions options_;
  Listener listener_;
  bool has_reconciled_ = false;
  std::map<AttemptKey, Unreachable> unreachable_;
  std::optional<os::Timer<Time>> unreachable_timer_;
  std::unique_ptr<kubernetes::PodPool> pool_;
};

}  // namespace dagward::daemon
