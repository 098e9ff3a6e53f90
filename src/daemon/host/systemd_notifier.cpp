#include "daemon/host/systemd_notifier.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// A migration or a drain can take any time, so the daemon keeps asking systemd for this much more while its loop runs.
constexpr Duration kExtension = 90s;
constexpr Duration kExtendEvery = 5s;

std::string take_variable(const char* name) {
  std::string value = os::environment(name).value_or("");
  ::unsetenv(name);
  return value;
}

}  // namespace

SystemdSettings SystemdSettings::take_from_environment() {
  SystemdSettings supervision{.socket = take_variable("NOTIFY_SOCKET")};
  const std::int64_t microseconds = parse_integer(take_variable("WATCHDOG_USEC")).value_or(0);
  const bool is_ours = parse_integer(take_variable("WATCHDOG_PID")).value_or(::getpid()) == ::getpid();
  if (microseconds > 0 && is_ours) supervision.watchdog = std::chrono::microseconds(microseconds);
  return supervision;
}

SystemdNotifier::SystemdNotifier(os::Loop& loop, SystemdSettings supervision)
    : supervision_(std::move(supervision)), timer_(loop, [this] { enter(phase_, ""); }) {
  enter(Phase::Starting, "");
}

void SystemdNotifier::waiting_for_database(const std::string& reason) {
  has_status_ = true;
  enter(phase_, fmt::format("STATUS=waiting for the database: {}\n", one_line(reason)));
  if (phase_ == Phase::Starting) enter(Phase::Running, "READY=1\n");
}

void SystemdNotifier::ready() {
  if (std::exchange(has_status_, false)) enter(phase_, "STATUS=\n");
  if (phase_ == Phase::Starting) enter(Phase::Running, "READY=1\n");
}

void SystemdNotifier::reloading() {
  if (phase_ == Phase::Running)
    enter(Phase::Reloading, fmt::format("RELOADING=1\nMONOTONIC_USEC={}\n", os::now().steady.time_since_epoch() / 1us));
}

void SystemdNotifier::reloaded() {
  if (phase_ == Phase::Reloading) enter(Phase::Running, "READY=1\n");
}

void SystemdNotifier::stopping() { enter(Phase::Stopping, phase_ == Phase::Stopping ? "" : "STOPPING=1\n"); }

void SystemdNotifier::enter(Phase phase, std::string news) {
  phase_ = phase;
  if (supervision_.socket.empty()) return;
  std::optional<Duration> pause;
  if (supervision_.watchdog) {
    news += "WATCHDOG=1\n";
    pause = *supervision_.watchdog / 2;
  }
  if (phase != Phase::Running) {
    news += fmt::format("EXTEND_TIMEOUT_USEC={}\n", kExtension / 1us);
    pause = std::min(pause.value_or(kExtendEvery), kExtendEvery);
  }
  send(news);
  timer_.set(pause ? std::optional(os::now().steady + *pause) : std::nullopt);
}

// Each message is sent to the address anew, since systemd makes a new socket when it is upgraded.
void SystemdNotifier::send(const std::string& message) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = supervision_.socket.copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  const os::Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket ||
      ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) < 0) {
    const std::string reason = os::error_text(errno);
    log::warning(fmt::format("cannot notify systemd at {}: {}", one_line(supervision_.socket), reason));
  }
}

}  // namespace dagward::daemon
