#include "dagward/daemon/serve.hpp"

#include <fmt/core.h>

#include <csignal>

#include "daemon/home/disk.hpp"
#include "daemon/host/log.hpp"
#include "daemon/host/removal_watch.hpp"
#include "daemon/host/systemd_notifier.hpp"
#include "daemon/service/api_servers.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::daemon {
namespace {

void obey(int signal, Daemon& daemon, SystemdNotifier& supervisor) {
  if (signal == SIGTERM || signal == SIGINT) supervisor.stopping();
  if (signal == SIGTERM) daemon.stop(daemon.config().on_sigterm, "SIGTERM");
  if (signal == SIGINT) daemon.interrupt();
  if (signal == SIGHUP) {
    supervisor.reloading();
    daemon.reload([&supervisor](const Answer<>&) { supervisor.reloaded(); });
  }
}

void connect_readers(PageBackend& web, store::Reader& reader) {
  web.load_credentials();
  try {
    reader.connect();
  } catch (const store::Error& error) {
    // Tasks can run without it, and each read tries again.
    log::warning(fmt::format("cannot connect to the database for reading history: {}", error.what()));
  }
}

void say_ready(const Home& home, const Config& config, const std::optional<os::Endpoint>& bound) {
  log::info(fmt::format("dagward {} is ready: {}, DAGs from {}, home {}, {} database{}", version(),
                        count_of(config.workers, "worker"), config.dags.string(), home.root().string(),
                        config.database.empty() ? "embedded" : "external",
                        bound ? ", listening on http://" + bound->text() : ""));
  if (bound) log::info(fmt::format("for a link that signs you in to the web page, run 'dagward ui{}'", home.flag()));
}

}  // namespace

void serve(const Home& home, const ServeOptions& options) {
  // An ignored SIGCHLD would be inherited, and leave no child to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  os::Signals signals{SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ};
  const SystemdSettings supervision = SystemdSettings::take_from_environment();
  const auto config = load_config(home, options.config);
  if (!config) throw std::runtime_error("the configuration is invalid:\n" + config.error());
  const os::Fd lock = home.lock();
  auto port = open_port(*config);
  const auto bound = port ? std::optional(port->endpoint) : std::nullopt;
  release_reserve_if_full(home);
  const log::Session logging;

  Database database(home, *config, options.adopt);
  os::Loop loop;
  SystemdNotifier supervisor(loop, supervision);
  PageBackend web(home, database.address());
  store::Reader reader(database.address());
  std::optional<ApiService> service;
  std::optional<api::HttpGuard> front;
  std::optional<ApiServers> servers;
  std::optional<RemovalWatch> removals;
  const auto open_servers = [&] {
    for (const os::Path& folder : database.folders()) removals->add(folder);
    removals->add(home.root());
    servers->open();
  };
  Daemon daemon(loop, home, options, *config, bound, database, web,
                {.claimed = [&] { connect_readers(web, reader); },
                 .waiting =
                     [&](const std::string& reason) {
                       open_servers();
                       supervisor.waiting_for_database(reason);
                     },
                 .ready =
                     [&] {
                       servers->set_ready();
                       open_servers();
                       say_ready(home, *config, bound);
                       supervisor.ready();
                     },
                 .run_ended = [&] { service->note_run_ended(); },
                 .reconfigured = [&](const Config& now) { front->rename(web_names(now)); }});
  service.emplace(loop, daemon, web, home, reader, database.address().url);
  front.emplace(*service, web_names(*config));
  servers.emplace(*service, *front, home.control_socket(), std::move(port));
  removals.emplace(loop, [&] {
    servers->repair();
    if (database.is_embedded()) daemon.check_database();
  });
  const os::Watch signal_watch(loop, signals.fd(), [&] {
    servers->repair();
    while (const auto signal = signals.take()) obey(*signal, daemon, supervisor);
  });

  std::string failure;
  try {
    loop.run();
    failure = daemon.failure();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  // Not as `dagward stop --drain` begins: systemd would no longer watch the daemon, nor send it SIGTERM.
  supervisor.stopping();
  service->close();
  database.give_up();
  servers.reset();
  service.reset();
  if (!failure.empty()) throw std::runtime_error(failure);
  log::info("stopped");
}

}  // namespace dagward::daemon
