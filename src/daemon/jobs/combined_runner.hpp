#pragma once

#include "daemon/jobs/local_runner.hpp"
#include "daemon/jobs/pod_runner.hpp"

namespace dagward::daemon {

/// Gives each attempt to the runner of its place: this machine, or the cluster.
class CombinedRunner : public AttemptRunner {
 public:
  /// `config` and `background` must outlive it.
  CombinedRunner(os::Loop& loop, const Home& home, const Config& config, BackgroundCalls& background,
                 const RunnerOptions& options);

  void open(Listener listener) override;
  void prepare(std::span<const Launch> launches) override { local_.prepare(launches); }
  void start(std::vector<Launch> launches) override;
  void placed(std::span<const AttemptKey> keys) override { pods_.placed(keys); }
  void stop(AttemptKey key) override;
  void settle(std::span<const AttemptKey> keys) override;
  void reconcile(std::vector<LiveAttempt> live) override;
  [[nodiscard]] bool is_adopting() const override { return local_.is_adopting() || pods_.is_adopting(); }
  [[nodiscard]] bool has_strays() const override { return local_.has_strays() || pods_.has_strays(); }
  [[nodiscard]] int spare_cores() const override { return local_.spare_cores(); }
  [[nodiscard]] bool is_crowded() const override { return local_.is_crowded(); }

  LocalRunner& local() { return local_; }
  [[nodiscard]] const LocalRunner& local() const { return local_; }
  PodRunner& pods() { return pods_; }

 private:
  JobSource jobs_;
  LocalRunner local_;
  PodRunner pods_;
  std::set<AttemptKey> in_pods_;
};

}  // namespace dagward::daemon
