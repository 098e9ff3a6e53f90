#pragma once

#include <optional>

#include "daemon/alerts/alert_coordinator.hpp"
#include "daemon/driver/driver.hpp"
#include "daemon/driver/system_clock.hpp"
#include "daemon/housekeeping/housekeeper.hpp"
#include "daemon/jobs/combined_runner.hpp"
#include "daemon/publishing/change_publisher.hpp"
#include "daemon/publishing/metrics_collector.hpp"
#include "daemon/publishing/web_page_backend.hpp"
#include "daemon/storage/postgres_storage.hpp"
#include "daemon/watching/file_watches.hpp"
#include "daemon/wiring/dag_source.hpp"
#include "dagward/daemon/serve_options.hpp"

namespace dagward::daemon {

/// Owns the daemon's parts, connects them, and starts, reloads and stops the whole. It lives on the loop.
class Daemon : private DriverHooks {
 public:
  struct Listener {
    /// Called off the loop, before `ready`, once the database has its schema. It may throw `store::Error`.
    std::function<void()> claimed;
    /// The database is away as the daemon starts. `ready` follows once it is back.
    std::function<void(const std::string& reason)> waiting;
    std::function<void()> ready;
    std::function<void()> run_ended;
    std::function<void(const Config&)> reconfigured;
  };

  /// `bound` is where it listens on TCP.
  Daemon(os::Loop& loop, Home home, ServeOptions options, Config config, std::optional<os::Endpoint> bound,
         HomeDatabase& database, WebPageBackend& web, Listener listener);

  /// Reads the configuration and the DAG folder again, off the loop, and fetches from git. `done` is refused if the
  /// configuration is not wholly in force afterwards.
  void reload(const std::string& actor, EngineDriver::Done done);
  /// Reads only the DAG folder again.
  void reload_dags(EngineDriver::Done done) { source_.read(std::move(done)); }
  /// Lists a command that is about no DAG among the actions. `done` is called once that is stored, or cannot be.
  void record_action(const std::string& actor, const std::string& verb, const std::string& detail,
                     EngineDriver::Done done);
  /// Any thread may call this.
  [[nodiscard]] bool has_unread_dags() const { return source_.has_unread_files(); }

  /// Any thread may call this, when a read has failed or a file of the embedded server may be gone.
  void check_database() { storage_.check_soon(); }
  /// Tells the daemon that a file may have been deleted from its home.
  void note_removal() { housekeeper_.note_removal(); }

  /// A milder mode never replaces a harsher one, but `Detach` always ends the wait. Returns the mode that holds.
  StopMode stop(StopMode mode, const std::string& actor);
  /// Obeys a Ctrl-C: the first drains, the second cancels, and the third leaves at once.
  void interrupt();

  EngineDriver& driver() { return driver_; }
  AlertCoordinator& alerts() { return alerts_; }
  [[nodiscard]] const LocalRunner& runner() const { return runner_.local(); }
  [[nodiscard]] const DagSource& source() const { return source_; }
  [[nodiscard]] const Config& config() const { return config_; }
  /// What the last reload found wrong. It is empty while the configuration is being read again.
  [[nodiscard]] std::optional<ConfigProblem> config_problem() const {
    return config_read_ ? std::nullopt : config_problem_;
  }
  [[nodiscard]] const std::optional<os::Endpoint>& bound() const { return bound_; }
  [[nodiscard]] std::string link_base() const { return daemon::link_base(config_, bound_); }
  engine::Limits limits() override;
  DaemonStatus status();
  [[nodiscard]] bool is_healthy() const { return ready_ && driver_.outage().empty() && !stopping_; }
  Measures measures();
  /// Why the loop was stopped, if the daemon could not start.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  /// The figures of the status that only an engine can give.
  struct EngineFigures {
    std::optional<Time> at;
    std::size_t ready_tasks = 0;
    std::vector<PoolUse> pools;
    std::set<IncidentKey> open_incidents;
  };

  std::optional<engine::AlertPolicy> alert_policy() override { return alerts_.policy(); }
  void before_engine_starts(Snapshot& snapshot) override;
  void before_decision(engine::Engine& engine, Instant now) override;
  void after_load(engine::Engine& engine, Instant now) override {
    file_watches_.follow(engine, now, config_.schedules);
    publisher_.folder_read(engine.dags(now));
  }
  void after_commands(engine::Engine& engine, Instant now) override { file_watches_.hand_over(engine, now); }
  void before_commit(const Changes& changes) override { publisher_.storing(changes); }
  void after_commit(const StoredBatch& batch) override;
  void on_storage_failure(const StorageFailure& failure) override;
  void after_turn() override;

  /// The error says why the earlier configuration stays.
  void take_config(Result<Config> config);
  void take_figures(const engine::Engine& engine, const std::vector<Incident>& open);
  void prove_health(std::function<void()> healthy);
  [[nodiscard]] bool has_running_tasks();
  [[nodiscard]] bool may_exit();

  os::Loop& loop_;
  Home home_;
  ServeOptions options_;
  Config config_;
  std::optional<os::Endpoint> bound_;
  Listener listener_;
  std::optional<ConfigProblem> config_problem_;
  std::string failure_;
  bool ready_ = false;
  std::optional<StopMode> stopping_;
  std::optional<std::string> canceller_;  ///< Who asked to cancel all runs, until the engine has been told.
  bool cancel_pending_ = false;
  BackgroundCalls::Ticket config_read_;  ///< It is set while the configuration is being read.
  std::vector<EngineDriver::Done> awaiting_config_;
  EngineFigures figures_;  ///< They outlast the engine, so that the status has them while the database is away.

  ChangePublisher publisher_;
  MetricsCollector metrics_;
  BackgroundCalls background_;
  FileWatches file_watches_;
  Housekeeper housekeeper_;
  AlertCoordinator alerts_;
  PostgresStorage storage_;
  SystemClock clock_;
  CombinedRunner runner_;
  EngineDriver driver_;
  os::Timer<SteadyTime> config_timer_;
  os::Timer<SteadyTime> exit_timer_;
  os::Timer<SteadyTime> drain_timer_;
  DagSource source_;
};

}  // namespace dagward::daemon
