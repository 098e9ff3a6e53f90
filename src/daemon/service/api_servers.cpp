#include "daemon/service/api_servers.hpp"

#include <system_error>

#include "daemon/host/log.hpp"
#include "dagward/api/routes.hpp"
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

ApiServers::ApiServers(ApiService& service, const api::HttpGuard& front, os::Path control_socket,
                       std::optional<os::TcpListener> port)
    : service_(service),
      guard_(front),
      control_socket_(std::move(control_socket)),
      port_(std::move(port)),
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

api::Response ApiServers::answer_on_socket(const api::Request& request) {
  if (is_ready_ || needs_no_database(request.path())) return api::route_from_control_socket(service_, request);
  const std::string outage = service_.outage();
  // The outage ends in the same turn of the loop that makes the daemon ready.
  if (is_ready_) return api::route_from_control_socket(service_, request);
  return api::error_response(
      503, fmt::format("the database is unavailable ({}); the daemon waits for it, and nothing was changed", outage));
}

// Tokens are stored in the database, so no caller is known yet. None may read the reason, or be told that its token
// is not valid.
api::Response ApiServers::answer_on_tcp(const api::Request& request) {
  if (is_ready_ || request.path() == "/healthz" || !api::is_routed(request.path())) return guard_.answer(request);
  return api::error_response(503, "the database is unavailable, and the daemon has waited for it since it started");
}

}  // namespace dagward::daemon
