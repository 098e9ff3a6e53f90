#pragma once

#include "dagward/model/time.hpp"

namespace dagward::kubernetes {

struct ClientLimits {
  std::size_t requests = 8;     ///< In flight at once, each on a connection that is kept for the next.
  std::size_t handshakes = 16;  ///< Streams of `exec` that are being opened at once.
  Duration queue = 60s;         ///< For a call's turn and credentials, and the pauses that a busy server asks for.
  Duration connect = 10s;       ///< For the name, the connection, the proxy and TLS together.
  Duration answer = 40s;        ///< From sending a request to the end of its answer. Admission may take 30 s.
  Duration idle_connection = 30s;
  /// A watch or a stream of `exec` that is silent for this long is dead. The server is asked to end a watch sooner, and
  /// a stream is pinged.
  Duration silence = 40s;
  Duration plugin = 30s;
  Duration credentials = 60s;  ///< How long credentials from files are used before those are read again.
};

}  // namespace dagward::kubernetes
