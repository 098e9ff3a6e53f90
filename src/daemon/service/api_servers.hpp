#pragma once

#include <atomic>
#include <mutex>

#include "dagward/api/http_guard.hpp"
#include "dagward/os/tcp.hpp"

namespace dagward::daemon {

/// The API's two servers, on the control socket and on TCP, and the router that they share. It is called on the loop.
class ApiServers {
 public:
  /// All threads start now, while there are threads to be had. Nothing is served until `open`.
  ApiServers(const api::Services& services, api::HostNames names, os::Path control_socket,
             std::optional<os::TcpListener> port);

  /// Until `set_ready`, only what needs nothing from the database is served, and all else is refused with 503.
  void open();
  /// Says why the daemon is not ready yet. Clients of the control socket are told this.
  void set_outage(std::string reason);
  void set_ready() { is_ready_ = true; }
  void set_names(api::HostNames names) { guard_.set_names(std::move(names)); }

  /// Makes the control socket again if it has been removed.
  void repair();

 private:
  // These two run on their server's thread.
  api::CancelWait answer_on_socket(api::Request request, api::Respond respond);
  api::CancelWait answer_on_tcp(api::Request request, api::Respond respond);

  os::Path control_socket_;
  std::optional<os::TcpListener> port_;
  bool is_open_ = false;
  std::string repair_error_;
  std::atomic<bool> is_ready_ = false;
  std::mutex outage_mutex_;
  std::string outage_;
  api::Router router_;
  api::HttpGuard guard_;
  api::Server control_server_;
  std::optional<api::Server> web_server_;
};

}  // namespace dagward::daemon
