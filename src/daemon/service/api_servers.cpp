#include "daemon/service/api_servers.hpp"

#include <fmt/core.h>

#include <system_error>

#include "daemon/host/log.hpp"
#include "dagward/api/services.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::daemon {
namespace {

constexpr mode_t kSocketMode = 0660;

/// The daemon's own status is left out, because scripts take a `ping` that works to mean that commands will.
bool needs_no_database(std::string_view path) {
  return path == "/healthz" || path == "/metrics" || path.starts_with("/api/v1/daemon/") ||
         path == "/api/v1/alerts/test";
}

}  // namespace

ApiServers::ApiServers(const api::Services& services, api::HostNames names, os::Path control_socket,
                       std::optional<os::TcpListener> port)
    : control_socket_(std::move(control_socket)),
      port_(std::move(port)),
      router_(services),
      guard_(router_, services.keyring, std::move(names)),
      control_server_({}, std::bind_front(&ApiServers::answer_on_socket, this)) {
  if (!port_) return;
  web_server_.emplace(os::Fd(), std::bind_front(&ApiServers::answer_on_tcp, this),
                      [this](const api::Request& request) { return guard_.identify(request).has_value(); });
}

void ApiServers::open() {
  if (std::exchange(is_open_, true)) return;
  control_server_.listen_on(os::listen_at(control_socket_, kSocketMode));
  if (port_) web_server_->listen_on(std::move(port_->socket));
}

void ApiServers::repair() {
  if (std::error_code absent; !is_open_ || std::filesystem::is_socket(control_socket_, absent)) return;
  try {
    control_server_.listen_on(os::listen_at(control_socket_, kSocketMode));
    log::warning(control_socket_.string() + " had been removed, and is made again");
    repair_error_.clear();
  } catch (const std::system_error& error) {
    if (std::exchange(repair_error_, error.what()) != error.what()) log::error(error.what());
  }
}

void ApiServers::set_outage(std::string reason) {
  const std::scoped_lock lock(outage_mutex_);
  outage_ = std::move(reason);
}

api::CancelWait ApiServers::answer_on_socket(api::Request request, api::Respond respond) {
  if (is_ready_ || needs_no_database(request.path())) {
    const auto caller = api::Caller::on_control_socket(request.peer);
    return router_.route(std::move(request), caller, std::move(respond));
  }
  const std::scoped_lock lock(outage_mutex_);
  respond(api::error_response(
      503, fmt::format("the database is unavailable ({}); the daemon waits for it, and nothing was changed", outage_)));
  return {};
}

// Tokens are stored in the database, so before it has opened no caller is known. None may then read the reason for the
// outage, or be told that its token is not valid.
api::CancelWait ApiServers::answer_on_tcp(api::Request request, api::Respond respond) {
  if (is_ready_ || request.path() == "/healthz" || !api::is_routed(request.path()))
    return guard_.answer(std::move(request), std::move(respond));
  respond(api::error_response(503, "the database is unavailable, and the daemon has waited for it since it started"));
  return {};
}

}  // namespace dagward::daemon
