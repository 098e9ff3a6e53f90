#include "daemon/service/api_service.hpp"

#include <fmt/format.h>

#include "daemon/doctor/checks.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::daemon {
namespace {

using enum Refusal::Kind;
using engine::Engine;

}  // namespace

ApiService::ApiService(os::Loop& loop, Daemon& daemon, PageBackend& web, Home home, store::Reader& reader,
                       std::string database_url)
    : loop_(loop), daemon_(daemon), web_(web), home_(std::move(home)), url_(std::move(database_url)), reader_(reader) {}

void ApiService::note_run_ended() {
  const std::scoped_lock lock(mutex_);
  ++endings_;
  run_ended_.notify_all();
}

void ApiService::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  run_ended_.notify_all();
  for (std::condition_variable* each : awaiting_) each->notify_one();
}

// The loop may use the caller's variables: the caller leaves early only once the loop has stopped for good.
Answer<> ApiService::await(const std::function<void(Driver::Done)>& start) {
  std::condition_variable answered;
  std::optional<Answer<>> answer;
  std::unique_lock lock(mutex_);
  awaiting_.insert(&answered);
  loop_.post([&] {
    start([&](Answer<> result) {
      const std::scoped_lock answering(mutex_);
      answer = std::move(result);
      answered.notify_one();
    });
  });
  answered.wait(lock, [&] { return answer || closed_; });
  awaiting_.erase(&answered);
  return answer.value_or(refuse(Unavailable, "the daemon is stopping"));
}

Answer<> ApiService::catch_up() {
  return ask([](Engine&, Instant) { return Answer<>(); });
}

Answer<> ApiService::wait_for_an_end(Duration patience, const std::function<bool(Engine&)>& has_ended) {
  const SteadyTime deadline = os::now().steady + patience;
  std::unique_lock lock(mutex_);
  while (true) {
    const std::uint64_t seen = endings_;
    lock.unlock();
    const auto ended = ask([&](Engine& engine, Instant) { return Answer<bool>(has_ended(engine)); });
    if (!ended) return std::unexpected(ended.error());
    if (*ended || os::now().steady >= deadline) return {};
    lock.lock();
    run_ended_.wait_until(lock, deadline, [&] { return endings_ != seen || closed_; });
  }
}

std::string ApiService::outage() {
  return on_loop([&] { return daemon_.driver().outage(); }).value_or("the daemon is stopping");
}

Answer<DaemonStatus> ApiService::status() {
  return on_loop([&] { return daemon_.status(); });
}

Answer<std::vector<Finding>> ApiService::findings() {
  std::vector<Finding> findings;
  std::vector<DagPtr> dags;
  std::vector<std::string> errors;
  bool has_engine = false;
  const auto config = on_loop([&] {
    const DaemonStatus status = daemon_.status();
    findings.push_back({"daemon", Finding::Level::Ok,
                        fmt::format("version {}, pid {}, {} of {} busy", version(), status.pid, status.running_tasks,
                                    count_of(status.workers, "worker"))});
    if (const auto& problem = daemon_.config_problem()) {
      findings.push_back({"configuration", Finding::Level::Problem, problem->text,
                          problem->takes_restart ? "restart the daemon" : "mend it, then run 'dagward reload'"});
    }
    if (!status.database_up)
      findings.push_back({"database", Finding::Level::Problem, "it takes no writes: " + daemon_.driver().outage(),
                          "the daemon keeps trying, and catches up by itself"});
    if (const Engine* engine = daemon_.driver().engine()) {
      has_engine = true;
      errors = engine->folder_problems();
      check_deliveries(engine->open_incidents(), findings);
      for (const DagView& dag : engine->dags(os::now())) {
        if (dag.definition) dags.push_back(dag.definition);
        if (!dag.record.error.empty() && std::ranges::find(errors, dag.record.error) == errors.end())
          errors.emplace_back(split(dag.record.error, '\n').front());
      }
    }
    Config in_force = daemon_.config();
    in_force.listen = daemon_.bound();
    return in_force;
  });
  if (!config) return std::unexpected(config.error());
  findings.push_back(check_database(reader_, *config));
  if (findings.back().level == Finding::Level::Problem) daemon_.check_database();
  for (Finding& finding : has_engine ? check_setup(home_, *config, dags, errors) : check_setup(home_, *config)) {
    const bool is_contradicted =
        finding.level == Finding::Level::Ok && std::ranges::count(findings, finding.check, &Finding::check) > 0;
    if (!is_contradicted) findings.push_back(std::move(finding));
  }
  return findings;
}

Answer<> ApiService::see_saved_files() {
  if (!daemon_.has_unread_dags()) return {};
  return await([&](Driver::Done done) { daemon_.reload_dags(std::move(done)); });
}

Answer<> ApiService::reload() {
  std::string problem;
  auto answer = await([&](Driver::Done done) {
    daemon_.reload(std::move(done));
    problem = daemon_.config_problem().value_or(ConfigProblem{}).text;
  });
  return answer && !problem.empty() ? refuse(Invalid, problem) : answer;
}

Answer<StopMode> ApiService::stop(std::optional<StopMode> mode, const std::string& actor) {
  return on_loop([&] { return daemon_.stop(mode.value_or(daemon_.config().on_sigterm), actor); });
}

Answer<std::vector<std::string>> ApiService::set_paused(const std::optional<std::string>& dag, bool paused,
                                                        const std::string& actor) {
  if (const auto seen = see_saved_files(); !seen) return std::unexpected(seen.error());
  return ask([&](Engine& engine, Instant now) { return engine.set_paused(dag, paused, actor, now); });
}

Answer<std::vector<CursorView>> ApiService::cursors(const std::string& dag) {
  return ask([&](Engine& engine, Instant) { return engine.cursors(dag); });
}

Answer<CursorView> ApiService::move_cursor(const std::string& dag, const std::string& name,
                                           const std::optional<std::string>& value, CursorSource source,
                                           const std::string& actor) {
  if (const auto seen = see_saved_files(); !seen) return std::unexpected(seen.error());
  return ask([&](Engine& engine, Instant now) { return engine.move_cursor(dag, name, value, source, actor, now); });
}

Answer<std::vector<CursorChange>> ApiService::cursor_history(const std::string& dag, const std::string& name,
                                                             std::int64_t limit) {
  const auto present = cursors(dag);
  if (!present) return std::unexpected(present.error());
  auto changes = read([&] { return reader_.cursor_history(dag, name, limit); });
  if (!changes || !changes->empty() || name.empty()) return changes;
  const auto cursor = find_cursor(*present, dag, name);
  return cursor ? changes : std::unexpected(cursor.error());
}

}  // namespace dagward::daemon
