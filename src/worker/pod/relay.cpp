#include "worker/pod/relay.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <thread>

#include "dagward/os/machine.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::worker {
namespace {

constexpr Duration kLongestWaitForWorker = 30s;

/// One direction of the relay. It reads only when it has written all that it holds.
class Flow {
 public:
  Flow(int from, int to) : from_(from), to_(to) {}

  [[nodiscard]] pollfd wait() const { return held_.empty() ? pollfd{from_, POLLIN, 0} : pollfd{to_, POLLOUT, 0}; }

  /// Returns false once either end has closed.
  bool move() {
    if (held_.empty()) {
      const ssize_t got = ::read(from_, buffer_.data(), buffer_.size());
      if (got <= 0) return got < 0 && errno == EAGAIN;
      held_ = {buffer_.data(), static_cast<std::size_t>(got)};
    }
    const ssize_t written = ::write(to_, held_.data(), held_.size());
    if (written < 0) return errno == EAGAIN;
    held_.remove_prefix(static_cast<std::size_t>(written));
    return true;
  }

 private:
  int from_;
  int to_;
  std::array<char, 64 * kKiB> buffer_{};
  std::string_view held_;
};

/// A container counts as running a moment before its worker listens.
os::Fd connect_to_worker(const os::Path& path) {
  const SteadyTime end = os::now().steady + kLongestWaitForWorker;
  while (true) {
    auto socket = os::connect_to(path);
    if (socket) return std::move(*socket);
    if (os::now().steady >= end)
      throw std::system_error(socket.error(), std::generic_category(), "cannot reach the worker at " + path.string());
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace

void run_relay(const PodLayout& layout) {
  const os::Fd socket = connect_to_worker(layout.socket());
  // Nobody may ever read a broken stream again. The relay must still see that the worker has taken a new one.
  os::checked(::fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK), "cannot use standard output");
  Flow orders(STDIN_FILENO, socket.get());
  Flow messages(socket.get(), STDOUT_FILENO);
  while (true) {
    std::array<pollfd, 3> waits{{orders.wait(), messages.wait(), {socket.get(), POLLRDHUP, 0}}};
    ::poll(waits.data(), waits.size(), -1);
    if (waits[2].revents != 0) return;
    if (waits[0].revents != 0 && !orders.move()) return;
    if (waits[1].revents != 0 && !messages.move()) return;
  }
}

}  // namespace dagward::worker
