#pragma once

#include "dagward/api/keyring.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::api {

/// Who sends a request.
struct Caller {
  std::optional<Identity> identity;
  std::optional<os::Peer> peer;  ///< It is set only on the control socket.
  bool uses_https = false;
  std::optional<std::string>
      task;  ///< The task that the peer is part of. It is not looked for if the route only reads.
  std::optional<std::string> why_signed_out;  ///< It is set for a browser whose sign-in no longer holds.

  /// The identity has no `actor`. Looking a user up may block, so `Call::actor` does it when a handler needs the name.
  static Caller on_control_socket(os::Peer peer) { return {Identity{.role = Role::Operator}, peer}; }
};

}  // namespace dagward::api
