#include "daemon/wiring/daemon.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "daemon/driver/configured_limits.hpp"
#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::daemon {
namespace {

/// A commit that is cut off is safe, but its caller would get no answer.
constexpr Duration kLastCommitPatience = 1s;
constexpr Duration kLastAlertPatience = 3s;
constexpr Duration kLastRemovalPatience = 30s;
constexpr Duration kDrainInterval = 500ms;
/// The configuration or its secrets may be on a file system that does not answer.
constexpr Duration kConfigPatience = 10s;

Result<Config> read_config_again(const Home& home, const ConfigFlags& flags) try {
  schedule::refresh_zones();
  auto config = load_daemon_config(home, flags);
  if (!config) return std::unexpected("the configuration is invalid, so the earlier one stays:\n" + config.error());
  return config;
} catch (const std::exception& error) {
  return std::unexpected(fmt::format("the configuration cannot be read, so the earlier one stays:\n{}", error.what()));
}

}  // namespace

Daemon::Daemon(os::Loop& loop, Home home, ServeOptions options, Config config, std::optional<os::Endpoint> bound,
               HomeDatabase& database, WebPageBackend& web, Listener listener)
    : loop_(loop),
      home_(std::move(home)),
      options_(std::move(options)),
      config_(std::move(config)),
      bound_(std::move(bound)),
      listener_(std::move(listener)),
      publisher_(loop, [&web](const ChangeNotice& news) { web.feed().publish(news); }),
      metrics_(os::now().wall),
      background_(loop),
      file_watches_(loop, background_, [this] { driver_.decide_soon(); }),
      housekeeper_(loop, home_, config_, database.address(), [this] { driver_.decide_soon(); }),
      alerts_(loop, home_, config_,
              {.decide_soon = [this] { driver_.decide_soon(); },
               .disk_shortage = [this] { return housekeeper_.shortage(); },
               .task_service_outage = [this] { return runner_.local().pool().outage(); },
               .cluster_outage = [this] { return runner_.pods().outage(); },
               .prove_health = [this](std::function<void()> healthy) { prove_health(std::move(healthy)); },
               .link_base = [this] { return link_base(); }}),
      storage_(loop, home_, database, options_.adopt,
               {.claimed = listener_.claimed,
                .failed =
                    [this](const std::string& reason) {
                      failure_ = reason;
                      loop_.stop();
                    },
                .checked = std::bind_front(&AlertCoordinator::database_checked, &alerts_)}),
      clock_(loop),
      runner_(loop, home_, config_, background_, {.warn = log::warning}),
      driver_(clock_, storage_, runner_, *this),
      config_timer_(loop,
                    [this] {
                      take_config(
                          std::unexpected(fmt::format("the configuration cannot be read, so the earlier one "
                                                      "stays:\nreading its file or its secrets took longer than {}",
                                                      format_duration(kConfigPatience))));
                    }),
      exit_timer_(loop, [this] { loop_.stop(); }),
      drain_timer_(loop, [this] { after_turn(); }),
      source_(loop, home_, config_, background_, driver_, [this] {
        publisher_.anything_may_have_changed();
        driver_.decide_soon();
      }) {}

void Daemon::record_action(const std::string& actor, const std::string& verb, const std::string& detail,
                           EngineDriver::Done done) {
  driver_.submit([=](engine::Engine& engine, Instant now) { engine.record_daemon_action(actor, verb, detail, now); },
                 std::move(done));
}

void Daemon::reload(const std::string& actor, EngineDriver::Done done) {
  awaiting_config_.emplace_back([this, actor, done = std::move(done)](Answer<> answer) mutable {
    if (!answer) return done(std::move(answer));
    // The reload has happened, even if its record cannot be stored.
    record_action(actor, "reload", "", [done = std::move(done)](const Answer<>&) mutable { done({}); });
  });
  if (!config_timer_.is_set()) config_timer_.set(os::now().steady + kConfigPatience);
  // A read that began earlier may have missed the latest edit, so this one replaces it and answers its callers too.
  config_read_ = background_.run(
      "configuration", [home = home_, flags = options_.config] { return read_config_again(home, flags); },
      [this](Result<Config> config) { take_config(std::move(config)); });
}

void Daemon::take_config(Result<Config> config) {
  config_read_.reset();
  config_timer_.set(std::nullopt);
  config_problem_.reset();
  if (!config) {
    config_problem_ = {.text = config.error()};
  } else {
    if (std::exchange(config->database, config_.database) != config_.database)
      config_problem_ = {.text = "'database' has changed, which takes a restart", .takes_restart = true};
    if (std::exchange(config->listen, config_.listen) != config_.listen)
      config_problem_ = {.text = "'listen' has changed, which takes a restart", .takes_restart = true};
    if (const auto applied = runner_.pods().reconfigure(config->kubernetes); !applied) {
      config->kubernetes = config_.kubernetes;
      config_problem_ = {.text = applied.error(), .takes_restart = true};
    }
    if (*config != config_) log::info("the configuration is reloaded");
    if (config_.schedules && !config->schedules) log::warning(kSchedulesAreOff);
    config_ = std::move(*config);
    runner_.local().reconfigure();
    if (ready_) housekeeper_.start();
    listener_.reconfigured(config_);
  }
  if (config_problem_) log::error(config_problem_->text);
  alerts_.reload_requested();
  alerts_.reconfigure(config_problem_);
  publisher_.anything_may_have_changed();
  for (EngineDriver::Done& done : std::exchange(awaiting_config_, {})) {
    source_.reload([done = std::move(done), problem = config_problem_](Answer<> answer) mutable {
      if (problem && (answer || answer.error().kind == Refusal::Kind::Invalid))
        answer = refuse(Refusal::Kind::Invalid, problem->text);
      done(std::move(answer));
    });
  }
}

engine::Limits Daemon::limits() {
  const std::optional<std::string> obstacle =
      runner_.local().pool().outage().or_else([this] { return source_.hold(); });
  const bool may_start = !obstacle && (!stopping_ || stopping_ == StopMode::Cancel);
  engine::Limits limits = configured_limits(config_);
  limits.start_runs = !stopping_;
  // A cancel lets `when: always` tasks clean up.
  limits.start_tasks = may_start && !housekeeper_.shortage();
  // A clean-up may be the only thing that can free the disk.
  limits.start_cleanups = may_start;
  limits.hold = stopping_ ? "the daemon is stopping" : obstacle.value_or(housekeeper_.shortage().value_or(""));
  return limits;
}

void Daemon::prove_health(std::function<void()> healthy) {
  driver_.submit([](engine::Engine& engine, Instant) { engine.force_commit(); },
                 [this, healthy = std::move(healthy)](const Answer<>& answer) {
                   if (answer && limits().start_tasks && !stopping_) healthy();
                 });
}

void Daemon::before_engine_starts(Snapshot& snapshot) {
  alerts_.before_engine_starts(snapshot.counters);
  publisher_.opened(snapshot);
  file_watches_.forget_engine();
}

void Daemon::before_decision(engine::Engine& engine, Instant now) {
  alerts_.before_decision(engine, now);
  source_.before_decision(engine, now);
}

void Daemon::after_commit(const StoredBatch& batch) {
  if (batch.ends_an_outage) log::info("the database is back");
  metrics_.count(batch.effects, batch.commit_time, batch.dispatch_times);
  publisher_.stored();
  for (const engine::Notice& notice : batch.effects.notices) log::write(notice.level, notice.text);
  alerts_.committed(batch.effects.messages, batch.last_incident);
  if (batch.ends_a_run) listener_.run_ended();
  if (batch.ends_a_run || batch.ends_an_outage) source_.note_run_ended();
  if (std::ranges::count(batch.effects.tally.attempts, TaskState::Failed, &engine::AttemptSample::state) > 0)
    source_.note_attempt_failed();
}

void Daemon::on_storage_failure(const StorageFailure& failure) {
  if (failure.is_new_reason && failure.is_lost) {
    log::error(
        fmt::format("the database is unavailable: {}; running tasks go on, and nothing new starts", failure.reason));
  } else if (failure.is_new_reason) {
    log::warning("the database is slow: " + failure.reason);
  }
  if (!ready_) listener_.waiting(failure.reason);
  alerts_.database_lost(failure.reason, failure.since, failure.last_incident);
  // The engine is about to go, and neither a scrape nor the status must find its figures missing.
  if (const engine::Engine* engine = driver_.engine()) {
    metrics_.look_at(*engine, os::now());
    take_figures(*engine, engine->open_incidents());
  }
  publisher_.anything_may_have_changed();
  // Whoever waits for a run is woken, and so hears of the outage.
  if (failure.is_lost) listener_.run_ended();
}

StopMode Daemon::stop(StopMode mode, const std::string& actor) {
  if (stopping_ && (stopping_ == StopMode::Detach || (mode != StopMode::Detach && mode <= *stopping_)))
    return *stopping_;
  stopping_ = mode;
  if (mode == StopMode::Detach) {
    log::info("stopping; running tasks go on, and the next daemon takes them over");
    exit_timer_.set(os::now().steady + kLastCommitPatience);
  } else if (mode == StopMode::Drain) {
    log::info("stopping once the running tasks have finished; Ctrl-C, or 'dagward stop --cancel', cancels them");
  } else {
    log::info("cancelling the running runs, and then stopping");
    canceller_ = actor;
  }
  after_turn();
  driver_.decide_soon();
  return mode;
}

void Daemon::interrupt() {
  stop(!stopping_ ? StopMode::Drain : stopping_ == StopMode::Drain ? StopMode::Cancel : StopMode::Detach, "Ctrl-C");
}

void Daemon::after_turn() {
  const bool is_up = driver_.engine() != nullptr && driver_.outage().empty();
  if (!ready_ && is_up) {
    ready_ = true;
    if (!config_.schedules) log::warning(kSchedulesAreOff);
    listener_.ready();
    housekeeper_.start();
    alerts_.reconfigure(config_problem_);
  }
  if (canceller_ && is_up && !std::exchange(cancel_pending_, true)) {
    driver_.submit([actor = *canceller_](engine::Engine& engine, Instant now) { engine.cancel_running(actor, now); },
                   [this](const Answer<>& answer) {
                     cancel_pending_ = false;
                     if (answer) canceller_.reset();
                   });
  }
  if (!may_exit()) return;
  // An alert that is on its way would otherwise wait for the next daemon, or be sent twice.
  const bool is_alerting = !alerts_.is_idle() && (is_up || stopping_ != StopMode::Detach);
  // There may be no next daemon to remove the pods that have ended.
  const bool is_removing = stopping_ != StopMode::Detach && runner_.pods().is_removing_pods();
  if (!is_alerting && !is_removing) loop_.stop();
  if (!exit_timer_.is_set())
    exit_timer_.set(os::now().steady + (is_removing ? kLastRemovalPatience : kLastAlertPatience));
}

bool Daemon::has_running_tasks() {
  // The last daemon's workers are not heard until there is a database, so nothing tells when they end.
  if (!driver_.has_begun_adoption()) drain_timer_.set(os::now().steady + kDrainInterval);
  return runner_.local().pool().has_unfinished_attempts() || runner_.pods().has_running_attempts();
}

bool Daemon::may_exit() {
  if (!stopping_) return false;
  const engine::Engine* engine = driver_.engine();
  // With the database away, results wait in the workers' records for the next daemon.
  if (engine == nullptr || !driver_.outage().empty()) return stopping_ == StopMode::Detach || !has_running_tasks();
  if (!driver_.is_settled()) return false;
  const engine::Load load = engine->current_load();
  return stopping_ == StopMode::Detach ||
         (stopping_ == StopMode::Drain ? load.running_tasks == 0 : load.running_runs == 0);
}

Measures Daemon::measures() {
  if (const engine::Engine* engine = driver_.engine()) metrics_.look_at(*engine, os::now());
  Measures measures = metrics_.measures();
  measures.workers = config_.workers;
  measures.database_up = driver_.outage().empty();
  return measures;
}

void Daemon::take_figures(const engine::Engine& engine, const std::vector<Incident>& open) {
  figures_ = {os::now().wall, engine.current_load().ready_tasks, engine.pools()};
  for (const Incident& incident : open) figures_.open_incidents.insert(incident.key());
}

DaemonStatus Daemon::status() {
  DaemonStatus status{.pid = ::getpid(),
                      .home = home_.root(),
                      .dags = source_.folder(),
                      .workers = config_.workers,
                      .database_up = driver_.outage().empty(),
                      .stopping = stopping_,
                      .commit = source_.commit()};
  if (const engine::Engine* engine = driver_.engine()) {
    const engine::Load load = engine->current_load();
    status.running_tasks = load.running_tasks - load.running_pods;
    status.problems = engine->folder_problems();
    const std::vector<Incident> open = engine->open_incidents();
    take_figures(*engine, open);
    for (const Incident& incident : open) {
      if (incident.kind == IncidentKind::Delivery)
        status.problems.push_back(fmt::format("{}: {}", incident.trouble.summary, incident.trouble.cause));
    }
  } else {
    status.running_tasks = runner_.local().running_count();
  }
  status.counted_at = figures_.at;
  status.ready_tasks = figures_.ready_tasks;
  status.pools = figures_.pools;
  status.open_incidents = std::ssize(figures_.open_incidents);
  for (const auto& [key, incident] : alerts_.unstored_incidents())
    status.open_incidents += figures_.open_incidents.contains(key) ? 0 : 1;
  if (!status.database_up) status.problems.push_back("the database is unavailable: " + driver_.outage());
  if (const auto& shortage = housekeeper_.shortage()) status.problems.push_back(*shortage + ", so new tasks wait");
  if (const auto outage = runner_.local().pool().outage()) status.problems.push_back(*outage + ", so new tasks wait");
  if (const Hindrance outage = runner_.pods().outage()) status.problems.push_back("the cluster is away: " + *outage);
  if (config_problem_) status.problems.push_back(config_problem_->text);
  if (!source_.problem().empty()) status.problems.push_back(source_.problem());
  if (!config_.schedules) status.problems.emplace_back(kSchedulesAreOff);
  return status;
}

}  // namespace dagward::daemon
