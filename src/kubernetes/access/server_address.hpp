#pragma once

// These throw `std::runtime_error`. A URL may hold a password, so no message repeats one.

#include "kubernetes/access/access_settings.hpp"

namespace dagward::kubernetes {

/// Returns a server with the URL's host, port and path, which is verified under that host's name.
ApiServer server_at(std::string_view url);

/// `origin` is the key or the variable that gave the URL.
Proxy proxy_at(std::string_view url, const std::string& origin);

/// Follows `HTTPS_PROXY` and `NO_PROXY` as kubectl does.
std::optional<Proxy> proxy_from_environment(const os::Endpoint& server, const Variables& environment);

/// Returns the host, without the brackets of an IPv6 address.
std::string unbracketed(std::string_view host);

}  // namespace dagward::kubernetes
