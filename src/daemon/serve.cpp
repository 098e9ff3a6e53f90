#include "dagward/daemon/serve.hpp"

#include <fmt/core.h>

#include <csignal>

#include "dagward/api/routes.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"
#include "dagward/os/socket.hpp"
#include "desk.hpp"
#include "disk.hpp"
#include "log.hpp"

namespace dagward::daemon {
namespace {

void obey(int signal, Daemon& daemon) {
  if (signal == SIGTERM) daemon.stop(daemon.config().on_sigterm, "SIGTERM");
  if (signal == SIGINT) daemon.interrupt();
  if (signal == SIGHUP) daemon.reload([](const Answer<>&) {});
}

void say_ready(const Home& home, const Config& config) {
  log::info(fmt::format("dagward {} is ready: {}, DAGs from {}, home {}, {} database", version(),
                        count_of(config.workers, "worker"), config.dags.string(), home.root().string(),
                        config.database.empty() ? "embedded" : "external"));
}

}  // namespace

void serve(const Home& home, const ServeOptions& options) {
  // An ignored SIGCHLD would be inherited, and leave no child to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  os::Signals signals{SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ};
  const auto config = load_config(home, options.config);
  if (!config) throw std::runtime_error("the configuration is invalid:\n" + config.error());
  const os::Fd lock = home.lock();
  release_reserve_if_full(home);
  const log::Session logging;

  Database database(home, *config, options.adopt);
  os::Loop loop;
  std::optional<Desk> desk;
  std::optional<api::Server> server;
  Daemon daemon(loop, home, options, *config, database,
                {.ready =
                     [&] {
                       server.emplace(os::listen_at(home.control_socket(), 0660),
                                      [&](const api::Request& request) { return api::route(*desk, request); });
                       say_ready(home, *config);
                     },
                 .run_ended = [&] { desk->note_run_ended(); }});
  desk.emplace(loop, daemon, home, database.address());
  const os::Watch signal_watch(loop, signals.fd(), [&] {
    while (const auto signal = signals.take()) obey(*signal, daemon);
  });

  std::string failure;
  try {
    loop.run();
    failure = daemon.failure();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  desk->close();
  database.give_up();
  server.reset();
  desk.reset();
  if (!failure.empty()) throw std::runtime_error(failure);
  log::info("stopped");
}

}  // namespace dagward::daemon
