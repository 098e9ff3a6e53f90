#include "dagward/os/socket.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace dagward::os {
namespace {

Fd make_socket() { return Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

/// Binds or connects, and gives the `errno` or 0. An address holds 107 bytes, so it goes by the folder's descriptor.
int call_with_address(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket, const Path& path) {
  if (!socket) return errno;
  const Fd folder = try_open(path.parent_path(), O_PATH | O_DIRECTORY);
  if (!folder) return errno;
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(),
                   path.filename().native());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

}  // namespace

Fd listen_at(const Path& path, mode_t mode) {
  ::unlink(path.c_str());
  Fd socket = make_socket();
  errno = call_with_address(::bind, socket, path);
  // Nobody can connect before `listen`, so the mode is set in time.
  if (errno != 0 || ::chmod(path.c_str(), mode) < 0 || ::listen(socket.get(), SOMAXCONN) < 0) {
    throw_errno("cannot listen at " + path.string());
  }
  return socket;
}

std::expected<Fd, int> connect_to(const Path& path) {
  Fd socket = make_socket();
  if (const int error = call_with_address(::connect, socket, path); error != 0) return std::unexpected(error);
  return socket;
}

Peer peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "cannot identify a client");
  return {peer.uid, peer.pid};
}

}  // namespace dagward::os
