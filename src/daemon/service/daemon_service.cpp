// The API's answers about the daemon itself.

#include <fmt/format.h>
#include <unistd.h>

#include "daemon/doctor/checks.hpp"
#include "daemon/doctor/deploys.hpp"
#include "daemon/service/service_parts.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::daemon {
namespace {

void list_dags_and_errors(const engine::Engine& engine, std::vector<DagPtr>& dags, std::vector<std::string>& errors) {
  for (const DagView& dag : engine.dags(os::now())) {
    if (dag.definition) dags.push_back(dag.definition);
    if (!dag.record.error.empty() && std::ranges::find(errors, dag.record.error) == errors.end())
      errors.emplace_back(split(dag.record.error, '\n').front());
  }
}

class DaemonServiceImpl : public api::DaemonService {
 public:
  explicit DaemonServiceImpl(const ServiceParts& parts)
      : access_(parts.access),
        daemon_(parts.daemon),
        reader_(parts.reader),
        home_(parts.home),
        database_url_(parts.database_url) {}

  Answer<DaemonStatus> status() override {
    return access_.on_loop([&] { return daemon_.status(); });
  }

  // The check goes by way of the loop, so that a daemon that hangs is not called healthy.
  bool is_healthy() override {
    constexpr Duration kFreshness = 250ms;
    const std::scoped_lock one_at_a_time(health_mutex_);
    if (os::now().steady >= health_checked_at_ + kFreshness) {
      is_healthy_ = access_.on_loop([&] { return daemon_.is_healthy(); }).value_or(false);
      health_checked_at_ = os::now().steady;
    }
    return is_healthy_;
  }

  Answer<Measures> measures() override {
    return access_.on_loop([&] { return daemon_.measures(); });
  }

  Answer<std::string> page_url() override {
    return access_.on_loop([&] { return daemon_.config().listen ? daemon_.link_base() : ""; });
  }

  Answer<std::string> database_url() override { return database_url_; }

  Answer<StopMode> stop(std::optional<StopMode> mode, const std::string& actor) override {
    return access_.on_loop([&] { return daemon_.stop(mode.value_or(daemon_.config().on_sigterm), actor); });
  }

  Answer<std::optional<std::string>> calling_task(os::Peer peer) override {
    const auto& service = home_.task_service();
    // Root is also who operators are, so there the account alone proves nothing.
    const bool has_account_of_tasks = service && peer.uid == service->account.uid && peer.uid != 0;
    const worker::Lineage lineage(peer.pid, home_.workers());
    if (lineage.may_belong_to_attempt()) {
      auto task = access_.on_loop([&] { return daemon_.runner().task_of(lineage); });
      if (!task || *task) return task;
    }
    // A task could hide by handing its connection on and exiting. Only another account's process can be hidden from
    // the daemon, and one outside the daemon's pid namespace is no task.
    const bool has_hidden = !lineage.is_known() && peer.pid != 0 && (peer.uid == ::geteuid() || ::geteuid() == 0);
    if (has_account_of_tasks) return fmt::format("the tasks' user {}", service->account.name);
    if (lineage.is_below_worker() || has_hidden) return "a task";
    return std::nullopt;
  }

  Answer<std::vector<Finding>> findings() override {
    std::vector<Finding> findings;
    std::vector<DagPtr> dags;
    std::vector<std::string> errors;
    bool has_engine = false;
    std::optional<Finding> memory;
    const auto config = access_.on_loop([&] {
      const DaemonStatus status = daemon_.status();
      findings.push_back({"daemon", Finding::Level::Ok,
                          fmt::format("version {}, pid {}, {} of {} busy", version(), status.pid, status.running_tasks,
                                      count_of(status.workers, "worker"))});
      if (const auto& problem = daemon_.config_problem()) {
        findings.push_back({"configuration", Finding::Level::Problem, problem->text,
                            problem->takes_restart ? "restart the daemon" : "mend it, then run 'dagward reload'"});
      }
      if (const std::string problem = daemon_.source().problem(); !problem.empty())
        findings.push_back(git_problem(problem));
      if (!status.database_up)
        findings.push_back({"database", Finding::Level::Problem, "it takes no writes: " + daemon_.driver().outage(),
                            "the daemon keeps trying, and catches up by itself"});
      if (const engine::Engine* engine = daemon_.driver().engine()) {
        has_engine = true;
        errors = engine->folder_problems();
        check_deliveries(engine->open_incidents(), findings);
        list_dags_and_errors(*engine, dags, errors);
        // Until a commit is live, the folder's problem is that of git.
        if (daemon_.source().lacks_commit() && !errors.empty())
          findings.push_back(git_problem(std::exchange(errors, {}).front()));
      }
      memory = examine_memory();
      Config in_force = daemon_.config();
      in_force.dags = status.dags;
      in_force.listen = daemon_.bound();
      return in_force;
    });
    if (!config) return std::unexpected(config.error());
    if (std::ranges::count(findings, "database", &Finding::check) == 0) findings.push_back(examine_database(*config));
    for (Finding& finding : has_engine ? check_setup(home_, *config, dags, errors) : check_setup(home_, *config)) {
      // What the daemon has met in its own fetches says as much as one more try.
      const bool is_contradicted = (finding.level == Finding::Level::Ok || finding.check == "git") &&
                                   std::ranges::count(findings, finding.check, &Finding::check) > 0;
      if (!is_contradicted) findings.push_back(std::move(finding));
    }
    if (memory) findings.push_back(std::move(*memory));
    return findings;
  }

  Answer<> reload(const std::string& actor) override {
    return access_.await([&](EngineDriver::Done done) { daemon_.reload(actor, std::move(done)); });
  }

 private:
  /// It runs on the loop. A pool that cannot be reached does not say whether it has a cgroup.
  [[nodiscard]] std::optional<Finding> examine_memory() const {
    const worker::Pool& pool = daemon_.runner().pool();
    if (pool.outage()) return std::nullopt;
    return check_memory_limits(home_, daemon_.config(), pool.cgroup());
  }

  Finding examine_database(const Config& config) {
    Finding finding = check_database(reader_, config);
    if (finding.level == Finding::Level::Problem) daemon_.check_database();
    return finding;
  }

  DaemonProxy& access_;
  Daemon& daemon_;
  store::Reader& reader_;
  Home home_;
  std::string database_url_;

  std::mutex health_mutex_;  ///< It guards the next two.
  SteadyTime health_checked_at_;
  bool is_healthy_ = false;
};

}  // namespace

std::unique_ptr<api::DaemonService> make_daemon_service(const ServiceParts& parts) {
  return std::make_unique<DaemonServiceImpl>(parts);
}

}  // namespace dagward::daemon
