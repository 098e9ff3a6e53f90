#include "dagward/worker/container_cli.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <ranges>
#include <system_error>

#include "dagward/model/text.hpp"
#include "dagward/os/memory_file.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::worker {
namespace {

// clang-format off
constexpr auto kEngineVariables = names(
    "PATH", "HOME", "USER", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK", "SSL_CERT_FILE", "SSL_CERT_DIR", "REGISTRY_AUTH_FILE", "STORAGE_DRIVER", "STORAGE_OPTS",
    "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS", "DOCKER_TLS_VERIFY",
    "DOCKER_API_VERSION", "CONTAINER_HOST", "CONTAINER_CONNECTION", "CONTAINER_SSHKEY", "CONTAINERS_CONF",
    "CONTAINERS_STORAGE_CONF", "CONTAINERS_REGISTRIES_CONF");
constexpr auto kSteeringPrefixes = names(
    "LD_", "GLIBC_", "MALLOC_", "GCONV_", "BASH_", "XDG_", "OTEL_", "LISTEN_", "DOCKER_", "PODMAN_", "BUILDAH_",
    "CONTAINER_", "CONTAINERS_", "_CONTAINERS_");
constexpr auto kSteeringNames = names(
    "ENV", "TMPDIR", "LOCPATH", "GODEBUG", "NOTIFY_SOCKET", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY");
// clang-format on

pid_t spawn_client(const ContainerCli& client, os::Spawn request) {
  request.argv.insert(request.argv.begin(), client.command.begin(), client.command.end());
  for (const auto& [name, value] : client.env) request.env[name] = value;
  return os::spawn(request);
}

}  // namespace

Variables engine_variables() {
  Variables variables;
  for (const std::string_view name : kEngineVariables) {
    if (const auto value = os::environment(std::string(name))) variables.emplace(name, *value);
  }
  variables.emplace("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
  return variables;
}

bool affects_container_cli(std::string_view name) {
  return std::ranges::count(kEngineVariables, name) > 0 || std::ranges::count(kSteeringNames, upper_ascii(name)) > 0 ||
         std::ranges::any_of(kSteeringPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

ContainerCliProcess::ContainerCliProcess(const ContainerCli& client, os::Spawn request)
    : pid_(spawn_client(client, std::move(request))), process_(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0))) {}

// Podman does its work in the client, so it gets a moment to leave its storage in order.
ContainerCliProcess::~ContainerCliProcess() {
  if (status_) return;
  ::kill(-pid_, SIGTERM);
  ::kill(-pid_, SIGCONT);
  if (wait({}, 2s)) return;
  ::kill(-pid_, SIGKILL);
  os::reap(pid_);
}

bool ContainerCliProcess::wait(const std::stop_token& stop, std::optional<Duration> patience) {
  if (status_) return true;
  const auto deadline = patience ? std::optional(os::now().steady + *patience) : std::nullopt;
  const os::Wakeup stopped;
  const std::stop_callback on_stop(stop, [&] { stopped.raise(); });
  std::array<pollfd, 2> waits{{{process_.get(), POLLIN, 0}, {stopped.fd(), POLLIN, 0}}};
  while (::poll(waits.data(), waits.size(), os::poll_timeout(deadline)) < 0 && errno == EINTR) {
  }
  if (waits[0].revents != 0) status_ = os::reap(pid_);
  return status_.has_value();
}

Result<std::string> run_container_cli(const ContainerCli& client, Arguments arguments, const std::stop_token& stop,
                                      Duration patience, std::string_view input) {
  try {
    const os::Fd in = os::memory_file(input);
    const os::Fd out = os::memory_file();
    const os::Fd errors = os::memory_file();
    ContainerCliProcess call(client,
                             {.argv = std::move(arguments), .descriptors = {in.get(), out.get(), errors.get()}});
    if (!call.wait(stop, patience)) return std::unexpected("it gave no answer within " + format_duration(patience));
    if (!call.has_succeeded()) return std::unexpected(container_cli_error(os::read_at(errors, 0, kMiB)));
    return std::string(trim(os::read_at(out, 0, kMiB)));
  } catch (const std::system_error& error) {
    return std::unexpected(one_line(error.what()));
  }
}

std::string container_cli_error(std::string_view printed) {
  auto lines = split(printed, '\n');
  // Both engines follow an error with advice on their usage, or with its consequences, which are not the cause.
  std::erase_if(lines, [](std::string_view line) {
    return trim(line).empty() || line.starts_with("Usage:") || line.contains(" --help'") ||
           line.starts_with("Error: failed to start containers:") || line.contains("error waiting for container");
  });
  if (lines.empty()) return "it failed and printed nothing";
  // Each program between the client and the container puts its own words in front of the cause.
  constexpr std::string_view kBeforeCause = "unable to start container process: ";
  const std::size_t at = lines.back().find(kBeforeCause);
  return one_line(trim(lines.back().substr(at == std::string_view::npos ? 0 : at + kBeforeCause.size())));
}

void rest(const std::stop_token& stop, Duration span) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, span, [] { return false; });
}

}  // namespace dagward::worker
