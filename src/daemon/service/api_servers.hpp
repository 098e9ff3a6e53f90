#pragma once

#include <atomic>

#include "daemon/service/api_service.hpp"
#include "dagward/api/http_guard.hpp"

namespace dagward::daemon {

/// The API's two servers: on the control socket, and on TCP. It is called on the loop.
class ApiServers {
 public:
  /// The threads start now, while there are threads to be had. Nothing is served until `open`.
  ApiServers(ApiService& service, const api::HttpGuard& front, os::Path control_socket,
             std::optional<os::TcpListener> port);

  /// Until `set_ready`, only what needs nothing from the database is served, and all else is refused with 503.
  void open();
  void set_ready() { is_ready_ = true; }

  /// Makes the control socket again if it has been removed.
  void repair();

 private:
  api::Response answer_on_socket(const api::Request& request);
  api::Response answer_on_tcp(const api::Request& request);

  ApiService& service_;
  const api::HttpGuard& guard_;
  os::Path control_socket_;
  std::optional<os::TcpListener> port_;
  bool is_open_ = false;
  std::string repair_error_;
  std::atomic<bool> is_ready_ = false;
  api::Server control_server_;
  std::optional<api::Server> web_server_;
};

}  // namespace dagward::daemon
