#include "dagward/store/connection_limit.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "dagward/os/machine.hpp"

namespace dagward::store {
namespace {

/// A backend that is still at work checks once a second whether its client has gone.
constexpr Duration kClosingPatience = 2s;
constexpr int kLookEveryMilliseconds = 5;

/// Discards what the server has sent, since a backend cannot exit while it is blocked in a write.
bool is_closed_by_server(const os::Fd& socket) {
  std::array<char, 16 * kKiB> discarded{};
  while (true) {
    const ssize_t got = ::recv(socket.get(), discarded.data(), discarded.size(), MSG_DONTWAIT);
    if (got <= 0) return got == 0 || errno != EAGAIN;
  }
}

}  // namespace

bool ConnectionLimit::acquire(const os::Wakeup* give_up) {
  const SteadyTime deadline = os::now().steady + kClosingPatience;
  pollfd wait{give_up != nullptr ? give_up->fd() : -1, POLLIN, 0};
  do {
    collect_closed();
    const std::scoped_lock lock(mutex_);
    if (open_ + closing_.size() < most_) {
      ++open_;
      return true;
    }
  } while (os::now().steady < deadline && ::poll(&wait, 1, kLookEveryMilliseconds) == 0);
  return false;
}

void ConnectionLimit::release(os::Fd socket) {
  const std::scoped_lock lock(mutex_);
  --open_;
  if (socket && ::shutdown(socket.get(), SHUT_WR) == 0) closing_.push_back(std::move(socket));
}

void ConnectionLimit::collect_closed() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(closing_, is_closed_by_server);
}

void ConnectionLimit::forget_closing() {
  const std::scoped_lock lock(mutex_);
  closing_.clear();
}

}  // namespace dagward::store
