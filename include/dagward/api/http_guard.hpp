#pragma once

#include <mutex>
#include <set>

#include "dagward/api/routes.hpp"

namespace dagward::api {

/// The names under which clients may reach the daemon, beside `localhost` and any IP address.
struct HostNames {
  std::string public_url;  ///< It is written as a browser writes an origin, and may be empty.
  std::set<std::string> hosts;
};

/// Stands between TCP and the router: finds out who calls, turns away what another site has a browser send, and
/// serves the web page. Any thread may call, and no call blocks.
class HttpGuard {
 public:
  HttpGuard(Router& router, const Keyring& keyring, HostNames names)
      : router_(router), keyring_(keyring), names_(std::move(names)) {}

  void set_names(HostNames names);

  [[nodiscard]] std::optional<Identity> identify(const Request& request) const;
  /// Keeps the contract of a `Server::Handler`.
  [[nodiscard]] CancelWait answer(Request request, Respond respond) const;

 private:
  Router& router_;
  const Keyring& keyring_;
  mutable std::mutex mutex_;
  HostNames names_;
};

}  // namespace dagward::api
