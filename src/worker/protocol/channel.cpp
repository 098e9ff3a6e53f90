#include "worker/protocol/channel.hpp"

#include <sys/socket.h>

#include <array>

namespace dagward::worker {

void Channel::flush() {
  while (!outgoing_.empty()) {
    const ssize_t sent = ::send(fd(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno == EAGAIN) return;
    // Any other error means that the other end is gone, which the next `receive` reports.
    outgoing_.erase(0, sent < 0 ? outgoing_.size() : static_cast<std::size_t>(sent));
  }
  outgoing_.shrink_to_fit();
}

bool Channel::receive() {
  std::array<char, 16 * kKiB> buffer;
  while (true) {
    const ssize_t got = ::recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got <= 0) return got < 0 && errno == EAGAIN;
    incoming_.append(buffer.data(), static_cast<std::size_t>(got));
    if (got < std::ssize(buffer)) return true;
  }
}

std::optional<Channel> accept_channel(int listener) {
  os::Fd socket(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  return socket ? std::optional<Channel>(std::move(socket)) : std::nullopt;
}

}  // namespace dagward::worker
