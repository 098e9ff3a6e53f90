#pragma once

#include <sys/types.h>

#include "dagward/api/keyring.hpp"

namespace dagward::api {

/// Who sends a request.
struct Caller {
  std::optional<Identity> identity;
  std::optional<uid_t> peer;  ///< It is set only on the control socket, whose clients may call every route.
  bool uses_https = false;

  /// The identity has no `actor`. Looking a user up may block, so `Call::actor` does it when a handler needs the name.
  static Caller on_control_socket(uid_t peer) { return {Identity{.role = Role::Operator}, peer}; }
};

}  // namespace dagward::api
