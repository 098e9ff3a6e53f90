#include "dagward/daemon/serve.hpp"

#include <fmt/core.h>

#include <csignal>

#include "daemon/api_services.hpp"
#include "daemon/history/report_sender.hpp"
#include "daemon/home/disk.hpp"
#include "daemon/host/log.hpp"
#include "daemon/host/removal_watch.hpp"
#include "daemon/host/systemd_notifier.hpp"
#include "daemon/service/api_servers.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::daemon {
namespace {

void handle_signal(int signal, Daemon& daemon, SystemdNotifier& systemd) {
  if (signal == SIGTERM || signal == SIGINT) systemd.stopping();
  if (signal == SIGTERM) daemon.stop(daemon.config().on_sigterm, "SIGTERM");
  if (signal == SIGINT) daemon.interrupt();
  if (signal == SIGHUP) {
    systemd.reloading();
    daemon.reload("SIGHUP", [&systemd](const Answer<>&) { systemd.reloaded(); });
  }
}

void connect_readers(WebPageBackend& web, store::Reader& reader) {
  web.load_credentials();
  try {
    reader.connect();
  } catch (const store::Error& error) {
    // Tasks can run without it, and each read tries again.
    log::warning(fmt::format("cannot connect to the database for reading history: {}", error.what()));
  }
}

void log_ready(const Home& home, const Config& config, const std::optional<os::Endpoint>& bound) {
  log::info(fmt::format(
      "dagward {} is ready: {}, DAGs from {}, home {}, {} database{}", version(), count_of(config.workers, "worker"),
      config.git ? config.git->ref + " of " + config.git->url : config.dags.string(), home.root().string(),
      config.database.empty() ? "embedded" : "external", bound ? ", listening on http://" + bound->text() : ""));
  if (bound) log::info(fmt::format("for a link that signs you in to the web page, run 'dagward ui{}'", home.flag()));
}

/// A service that does not answer must not keep the daemon from starting, which then tells of it.
std::optional<os::Capacity> ask_for_capacity(const Home& home) try {
  const SteadyTime deadline = os::now().steady + 10s;
  return worker::TaskAccount(home.task_service(), [&] { return os::now().steady < deadline; }).capacity();
} catch (const std::runtime_error&) {
  return std::nullopt;
}

}  // namespace

void serve(const Home& named_home, ServeOptions options) {
  // An ignored SIGCHLD would be inherited, and leave no child to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  os::Signals signals{SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ};
  const SystemdSettings systemd_settings = SystemdSettings::take_from_environment();
  const Home home = named_home.with_task_service();
  if (home.task_service()) options.config.capacity_of_tasks = ask_for_capacity(home);
  const auto config = load_daemon_config(home, options.config);
  if (!config) throw std::runtime_error("the configuration is invalid:\n" + config.error());
  const os::Fd lock = home.lock();
  auto port = open_port(*config);
  const auto bound = port ? std::optional(port->endpoint) : std::nullopt;
  release_reserve_if_full(home);
  const log::BackgroundWriter logging;

  HomeDatabase database(home, *config, options.adopt);
  os::Loop loop;
  SystemdNotifier systemd(loop, systemd_settings);
  WebPageBackend web(home, database.address());
  store::Reader reader(database.address());
  std::optional<ApiServices> services;
  std::optional<ApiServers> servers;
  std::optional<ReportSender> reports;
  std::optional<FileRemovalWatch> removals;
  const auto open_servers = [&] {
    for (const os::Path& folder : database.folders()) removals->add(folder);
    removals->add(home.root());
    servers->open();
  };
  Daemon daemon(loop, home, options, *config, bound, database, web,
                {.claimed = [&] { connect_readers(web, reader); },
                 .waiting =
                     [&](const std::string& reason) {
                       servers->set_outage(reason);
                       open_servers();
                       systemd.waiting_for_database(reason);
                     },
                 .ready =
                     [&] {
                       servers->set_ready();
                       open_servers();
                       log_ready(home, *config, bound);
                       systemd.ready();
                       reports->look();
                     },
                 .run_ended = [&] { services->note_run_ended(); },
                 .reconfigured =
                     [&](const Config& now) {
                       servers->set_names(web_names(now));
                       reports->look();
                     }});
  services.emplace(loop, daemon, web, home, reader, database.address().url);
  servers.emplace(services->all(), web_names(*config), home.control_socket(), std::move(port));
  reports.emplace(loop, daemon, services->proxy(), services->all().reports, home);
  removals.emplace(loop, [&] {
    servers->repair();
    daemon.note_removal();
    if (database.is_embedded()) daemon.check_database();
  });
  const os::DescriptorWatch signal_watch(loop, signals.fd(), [&] {
    servers->repair();
    while (const auto signal = signals.take()) handle_signal(*signal, daemon, systemd);
  });

  std::string failure;
  try {
    loop.run();
    failure = daemon.failure();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  // If systemd were told as `dagward stop --drain` begins, it would no longer watch the daemon, nor send it SIGTERM.
  systemd.stopping();
  services->close();
  database.give_up();
  servers.reset();
  reports.reset();
  services.reset();
  if (!failure.empty()) throw std::runtime_error(failure);
  log::info("stopped");
}

}  // namespace dagward::daemon
