// dagward-tasks is the task service. systemd starts it under the tasks' account for each connection of the daemon,
// which is its standard input. It does for the daemon all that takes that account's rights.

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "dagward/os/private_memory.hpp"
#include "worker/service/account_functions.hpp"
#include "worker/service/pool_server.hpp"

namespace dagward::worker {
namespace {

void send_whole(Channel& daemon, const ServiceNews& news) {
  daemon.queue(encode(news));
  pollfd wait{daemon.fd(), POLLOUT, 0};
  for (daemon.flush(); daemon.has_unsent(); daemon.flush()) ::poll(&wait, 1, -1);
}

ServiceNews answer_call(const ServiceOrder& order) try {
  return {.result = call_account_function(order.function, order.arguments)};
} catch (const std::exception& error) {
  return {.error = error.what()};
}

void serve(Channel daemon) {
  pollfd wait{daemon.fd(), POLLIN, 0};
  while (::poll(&wait, 1, -1) < 0 || daemon.receive()) {
    while (auto order = daemon.next(take_service_order)) {
      if (order->version != kServiceVersion)
        throw std::runtime_error("its program is of another version than the daemon; restart the daemon");
      if (!order->pool_folder.empty()) return serve_pool(std::move(daemon), std::move(*order));
      send_whole(daemon, answer_call(*order));
    }
  }
}

Channel open_channel() {
  return Channel(os::Fd(os::checked(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "cannot use the connection")));
}

int run() {
  if (struct stat input{}; ::fstat(STDIN_FILENO, &input) < 0 || !S_ISSOCK(input.st_mode)) {
    std::fputs("dagward-tasks is started by dagward-tasks.socket, not by hand\n", stderr);
    return 2;
  }
  // Every task's secrets pass through this process, so no task may read its memory or take its connection.
  os::make_memory_private();
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    serve(open_channel());
    return 0;
  } catch (const std::exception& error) {
    Channel daemon = open_channel();
    send_whole(daemon, {.error = error.what()});
    return 1;
  }
}

}  // namespace
}  // namespace dagward::worker

int main() {
  try {
    return dagward::worker::run();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
