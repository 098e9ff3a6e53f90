#pragma once

// Unix stream sockets, at paths of any length.

#include <expected>

#include "dagward/os/file.hpp"

namespace dagward::os {

/// Replaces whatever is at `path`.
Fd listen_at(const Path& path, mode_t mode);

/// A non-blocking connection, or the `errno`.
std::expected<Fd, int> connect_to(const Path& path);

uid_t peer_uid(int socket);

}  // namespace dagward::os
