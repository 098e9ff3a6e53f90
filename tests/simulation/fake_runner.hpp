#pragma once

#include "daemon/driver/attempt_runner.hpp"
#include "simulation/auditor.hpp"
#include "simulation/deploys.hpp"
#include "simulation/fake_clock.hpp"

namespace dagward::test {

/// A machine whose processes end at random. Like real workers, they outlive each daemon and keep their outcomes.
class FakeRunner : public daemon::AttemptRunner {
 public:
  /// `names` numbers all that must be unique in a simulation.
  FakeRunner(Dice& dice, const FakeClock& clock, Auditor& auditor, SimulatedDeploys& deploys, int& names)
      : dice_(dice), clock_(clock), auditor_(auditor), deploys_(deploys), names_(names) {}

  void open(Listener listener) override;
  void start(std::vector<Launch> launches) override;
  void stop(AttemptKey key) override;
  void settle(std::span<const AttemptKey> keys) override;
  void reconcile(std::vector<LiveAttempt> live) override;
  [[nodiscard]] bool is_adopting() const override { return is_adopting_; }
  [[nodiscard]] bool has_strays() const override { return has_strays_; }
  [[nodiscard]] int spare_cores() const override { return spare_cores_; }
  [[nodiscard]] bool is_crowded() const override { return spare_cores_ < 0; }

  /// The daemon dies during the next calls, so only some of them take effect.
  void fail_next_calls() { is_dying_ = true; }
  void daemon_died() { listener_.reset(); }
  /// The workers that were slow to answer a new daemon do so, and the attempts that no database knows of are gone.
  void finish_adoption();
  void end_due_processes();
  void checkpoint_some_process();
  void lose_some_process();
  void reboot();

  /// The tasks that have left a file in the run's folder.
  std::set<TaskIndex>& files_of(RunId run) { return run_folders_[run]; }

 private:
  struct Process {
    Launch launch;
    SteadyTime ends_at;
    Report report;
    bool told_to_stop = false;
    bool is_heard = true;            ///< It is false while a new daemon waits for this worker's answer.
    std::optional<Outcome> outcome;  ///< It waits in the worker until it is settled.
  };

  void start_process(const Launch& launch);
  void start_missing();
  void end_process(Process& process, Outcome outcome);
  void tell_daemon(const Process& process) const;
  Outcome natural_end(const Process& process);
  Process* some_running_process();

  Dice& dice_;
  const FakeClock& clock_;
  Auditor& auditor_;
  SimulatedDeploys& deploys_;
  int& names_;
  int spare_cores_ = 0;
  std::map<AttemptKey, Process> processes_;
  std::map<RunId, std::set<TaskIndex>> run_folders_;

  // These belong to the present daemon.
  std::optional<Listener> listener_;
  std::vector<LiveAttempt> missing_;  ///< No process has these, which is certain only once the adoption is over.
  std::set<AttemptKey> stopped_while_missing_;
  bool has_reconciled_ = false;
  bool is_adopting_ = false;
  bool has_strays_ = false;
  bool is_dying_ = false;
};

}  // namespace dagward::test
