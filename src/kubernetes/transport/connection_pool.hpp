#pragma once

#include <list>

#include "kubernetes/transport/tls_socket.hpp"

namespace dagward::kubernetes {

/// Keeps connections between requests, each for a limited time.
class ConnectionPool {
 public:
  ConnectionPool(LoopThread& loop, Duration longest_idle) : loop_(loop), longest_idle_(longest_idle) {}

  /// Returns the connection to this destination that was used last and is still open, if there is one.
  std::unique_ptr<TlsSocket> take(const std::shared_ptr<const Destination>& destination);
  void keep(std::shared_ptr<const Destination> destination, std::unique_ptr<TlsSocket> socket);
  void clear() { idle_.clear(); }

 private:
  struct Idle {
    std::shared_ptr<const Destination> destination;
    std::unique_ptr<TlsSocket> socket;
    Handle expiry;
  };

  LoopThread& loop_;
  Duration longest_idle_;
  std::list<Idle> idle_;
};

}  // namespace dagward::kubernetes
