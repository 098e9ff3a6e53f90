#pragma once

#include "simulation/auditor.hpp"
#include "simulation/dice.hpp"

namespace dagward::test {

/// The real engine among a simulated clock, database, workers, DAG authors and operators, all of them unreliable.
class World {
 public:
  explicit World(std::uint64_t seed);

  /// Throws at the first promise that is broken.
  void play();

  [[nodiscard]] const MemoryStore& store() const { return store_; }

 private:
  struct Process {
    Launch launch;
    SteadyTime ends_at;
    Report report;
    bool told_to_stop = false;
    std::optional<Outcome> outcome;  ///< It waits in the worker until it is settled.
  };

  void random_step();
  void come_to_rest();

  // The daemon.
  void start_daemon();
  void crash();
  void decide();
  void land();
  void act(const engine::Effects& effects);
  void load_files();

  // The machine.
  void pass_time(Duration most);
  void reboot();
  void start_process(const Launch& launch);
  void checkpoint(Process& process);
  void end_process(Process& process, Outcome outcome);
  Outcome natural_end(const Process& process);

  // People.
  void edit_files();
  void give_command();
  void give_pipeline_command();
  void mend_and_retry();
  void retry(RunId run, const std::optional<std::string>& from);
  void reset_changed_shards();
  std::string some_task();

  Dice dice_;
  Instant now_;
  int boots_ = 1;
  int names_ = 0;
  engine::Limits limits_;
  std::map<std::string, DagFile> files_;
  MemoryStore store_;
  Auditor auditor_{store_};
  std::optional<engine::Engine> engine_;
  std::optional<engine::Batch> in_flight_;
  engine::Limits limits_of_flight_;
  std::map<AttemptKey, Process> processes_;
  std::map<RunId, std::set<TaskIndex>> run_folders_;  ///< The tasks that have left a file in each.
};

}  // namespace dagward::test
