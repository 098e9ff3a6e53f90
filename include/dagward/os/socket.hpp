#pragma once

// Unix stream sockets, at paths of any length.

#include <expected>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Replaces whatever is at `path`.
Fd listen_at(const Path& path, mode_t mode);

/// A non-blocking connection, or the `errno`.
std::expected<Fd, int> connect_to(const Path& path);

/// The process that made a connection.
struct Peer {
  uid_t uid = 0;
  pid_t pid = 0;  ///< It is 0 if the process is outside this one's pid namespace.
};
Peer peer_of(int socket);

}  // namespace dagward::os
