#pragma once

#include "daemon/driver/driver.hpp"
#include "simulation/coverage.hpp"
#include "simulation/deploys.hpp"
#include "simulation/fake_runner.hpp"
#include "simulation/fake_storage.hpp"
#include "simulation/files.hpp"

namespace dagward::test {

/// The real driver and engine among a simulated clock, database, workers, DAG authors and operators, all of them
/// unreliable.
class World : private daemon::DriverHooks {
 public:
  explicit World(std::uint64_t seed);

  /// Throws at the first promise that is broken.
  void play();

  [[nodiscard]] const MemoryStore& store() const { return store_; }
  /// How often the driver has met each of its rarer situations.
  [[nodiscard]] const std::map<std::string, std::int64_t>& situations() const { return situations_; }

 private:
  // world.cpp has the faults, and what the daemon does around its driver.
  void random_step();
  void come_to_rest();
  void pass_time(Duration most);
  void change_limits();

  void start_daemon();
  void run_loop();
  void land_commit();
  void catch_up();
  void crash();
  void reboot();
  void disturb_database();
  void store_changes(const Changes& changes);
  void load_files(bool have_changed = true);
  /// Gives the driver a command, and checks that its answer is true.
  void submit(daemon::EngineDriver::Command command);
  void check_counters();

  engine::Limits limits() override { return limits_; }
  std::optional<engine::AlertPolicy> alert_policy() override;
  void before_decision(engine::Engine& engine, Instant now) override;
  void before_engine_starts(Snapshot& /*snapshot*/) override { watched_.forget_engine(); }
  void after_load(engine::Engine& engine, Instant now) override { watched_.follow(engine, now); }
  void after_commands(engine::Engine& engine, Instant now) override { watched_.hand_over(engine, now); }
  void before_commit(const Changes& changes) override;
  void after_commit(const daemon::StoredBatch& batch) override;

  // people.cpp has the authors and the operators.
  void add_random_dag(const std::string& id);
  void edit_files();
  void give_command();
  void give_pipeline_command();
  void mend_and_retry();
  void retry(RunId run, const std::optional<std::string>& from);
  /// Submits a command that is given the run as it is stored. As in the API, there is one of these at a time.
  void reopen(RunId run, std::function<void(engine::Engine&, StoredRun, Instant)> command);
  void start_backfill(const std::string& dag);
  void answer_approvals();
  void reset_changed_shards();
  std::string some_task();

  Dice dice_;
  int names_ = 0;
  engine::Limits limits_;
  std::map<std::string, DagFile> files_;
  bool have_files_changed_ = false;  ///< Whether they have since a daemon last read them.
  std::map<std::string, std::int64_t> situations_;
  MemoryStore store_;
  Auditor auditor_{store_};
  CoverageAuditor coverage_{store_};
  bool uses_git_ = dice_.percent(60);
  SimulatedDeploys deploys_{store_};
  WatchedFiles watched_{dice_, store_};
  FakeClock clock_;
  FakeStorage storage_{store_, [this](const Changes& changes) { store_changes(changes); }};
  FakeRunner runner_{dice_, clock_, auditor_, deploys_, names_};

  std::int64_t decisions_ = 0;
  std::set<std::int64_t> stored_decisions_;  ///< Those that had nothing to store count too.
  std::int64_t last_reopening_ = 0;          ///< The last decision for which a run was retried or marked.
  engine::Limits limits_of_decision_;
  const engine::Engine* unchecked_engine_ = nullptr;  ///< It is set from the start of a decision to the recount.

  // These belong to the present daemon.
  std::optional<daemon::EngineDriver> driver_;
  std::vector<std::int64_t> delivered_;
  int unanswered_ = 0;
  std::optional<SteadyTime> first_opened_at_;
  std::optional<SteadyTime> database_lost_at_;
  bool is_dying_ = false;
};

}  // namespace dagward::test
