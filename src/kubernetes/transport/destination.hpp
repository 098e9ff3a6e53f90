#pragma once

#include <openssl/types.h>

#include <memory>

#include "kubernetes/access/access_settings.hpp"

namespace dagward::kubernetes {

/// A server, and the TLS settings of connections to it. Those hold the client's certificate, so a connection serves
/// only the destination for which it was made.
struct Destination {
  ApiServer server;
  std::shared_ptr<SSL_CTX> tls;
};

/// It may block, to read the system's certificates.
Result<std::shared_ptr<const Destination>> make_destination(const ApiServer& server, const Credentials& credentials);

/// Returns the reason for OpenSSL's last error on this thread, and forgets that.
std::string take_tls_error();

}  // namespace dagward::kubernetes
