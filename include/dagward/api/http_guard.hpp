#pragma once

#include <mutex>
#include <set>

#include "dagward/api/routes.hpp"

namespace dagward::api {

/// What the daemon is called, beside `localhost` and any IP address.
struct Names {
  std::string public_url;  ///< As a browser writes an origin. It may be empty.
  std::set<std::string> hosts;
};

/// Stands between TCP and the routes: finds out who calls, turns away what another site has a browser send, and
/// serves the web page. Any thread may call.
class HttpGuard {
 public:
  HttpGuard(Service& service, Names names) : service_(service), names_(std::move(names)) {}

  void rename(Names names);

  [[nodiscard]] std::optional<Identity> identify(const Request& request) const;
  [[nodiscard]] Response answer(const Request& request) const;

 private:
  [[nodiscard]] Response dispatch(const Request& request) const;

  Service& service_;
  mutable std::mutex mutex_;
  Names names_;
};

}  // namespace dagward::api
