// Who gets a thread, and for how long.

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "api/conversation.hpp"
#include "dagward/os/serial_thread.hpp"

namespace dagward::api {
namespace {

constexpr std::size_t kMostConnections = 1024;
constexpr std::size_t kMostGuardedConnections = 256;
/// One at a time and this far apart, strangers' requests take a small part of one core, however many there are.
constexpr Duration kStrangersGap = 1ms;
/// Clients leave this many descriptors to workers, the database and alerts, but a few clients are always let in.
constexpr rlim_t kSpareDescriptors = 64;
constexpr std::size_t kLeastConnections = 4;

/// The kernel gives out the lowest free number, so a high one means that few are left.
bool is_short_of_descriptors(const os::Fd& any) {
  const os::Fd lowest(::fcntl(any.get(), F_DUPFD_CLOEXEC, 0));
  rlimit limit{};
  return !lowest || (::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
                     static_cast<rlim_t>(lowest.get()) + kSpareDescriptors >= limit.rlim_cur);
}

struct House {
  Server::Handler handler;
  Server::Doorman doorman;
  std::mutex strangers_turn;
  os::Wakeup stopping;
};

/// A connection and its thread.
class Visit : public Host {
 public:
  Visit(House& house, os::Fd socket, os::SerialThread& standby) : house_(house), socket_(std::move(socket)) {
    try {
      thread_ = std::jthread([this] { attend(); });
    } catch (const std::system_error&) {
      shares_thread_ = true;
      standby.post([this] { attend(); });
    }
  }
  /// `attend` may still hold the mutex just after it has said that it is over.
  ~Visit() override {
    if (thread_.joinable()) thread_.join();
    const std::scoped_lock lock(closing_);
  }

  [[nodiscard]] bool is_over() const { return over_; }
  [[nodiscard]] bool is_dismissed() const { return dismissed_; }
  [[nodiscard]] bool may_be_dismissed() const { return house_.doorman && !was_known_ && !dismissed_; }

  void dismiss() {
    const std::scoped_lock lock(closing_);
    dismissed_ = true;
    if (socket_) ::shutdown(socket_.get(), SHUT_RDWR);
  }

  bool admits(const Request& head) override {
    if (house_.doorman && !house_.doorman(head)) {
      const std::scoped_lock turn(house_.strangers_turn);
      if (!dismissed_) std::this_thread::sleep_for(kStrangersGap);
      return false;
    }
    was_known_ = true;
    return true;
  }

  Response answer(const Request& request) override {
    try {
      Response response = house_.handler(request);
      if (!response.stream || !shares_thread_) return response;
      return error_response(503, "the daemon can start no thread just now, so it serves no stream");
    } catch (const std::exception& error) {
      return error_response(500, error.what());
    }
  }

  [[nodiscard]] bool keeps_alive() const override { return !shares_thread_; }

 private:
  void attend() {
    try {
      converse(socket_.get(), house_.stopping.fd(), *this);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // It costs this client its connection, and no more.
    }
    const std::scoped_lock lock(closing_);
    socket_ = {};
    over_ = true;
  }

  House& house_;
  std::mutex closing_;  ///< So that `dismiss` never meets a descriptor that has been closed and given out again.
  os::Fd socket_;
  bool shares_thread_ = false;
  std::atomic<bool> was_known_ = false;
  std::atomic<bool> dismissed_ = false;
  std::atomic<bool> over_ = false;
  std::jthread thread_;
};

}  // namespace

class Server::Threads {
 public:
  Threads(os::Fd listener, Handler handler, Doorman doorman)
      : listener_(std::move(listener)),
        house_{std::move(handler), std::move(doorman)},
        acceptor_([this] { accept_all(); }) {}
  ~Threads() { house_.stopping.raise(); }

  void listen_on(os::Fd listener) {
    const std::scoped_lock lock(mutex_);
    next_listener_ = std::move(listener);
    has_next_listener_.raise();
  }

 private:
  void accept_all() {
    for (bool rests = false; true;) {
      // Clients wait in the listen queue while there is no room or descriptor for them.
      std::array<pollfd, 3> waits{{{house_.stopping.fd(), POLLIN, 0},
                                   {rests ? -1 : listener_.get(), POLLIN, 0},
                                   {has_next_listener_.fd(), POLLIN, 0}}};
      ::poll(waits.data(), waits.size(), rests ? 50 : -1);
      if (waits[0].revents != 0) return;
      rests = waits[1].revents != 0 && !(make_room() && accept_one());
      if (waits[1].revents != 0 || waits[2].revents == 0) continue;
      const std::scoped_lock lock(mutex_);
      has_next_listener_.clear();
      listener_ = std::move(next_listener_);
    }
  }

  bool make_room() {
    visits_.remove_if(std::mem_fn(&Visit::is_over));
    const std::size_t most = house_.doorman ? kMostGuardedConnections : kMostConnections;
    const auto leaving = static_cast<std::size_t>(std::ranges::count_if(visits_, &Visit::is_dismissed));
    const std::size_t staying = visits_.size() - leaving;
    if (staying < kLeastConnections || (staying < most && !is_short_of_descriptors(listener_))) return true;
    const auto oldest_stranger = std::ranges::find_if(visits_, &Visit::may_be_dismissed);
    if (oldest_stranger == visits_.end() || leaving >= most) return false;
    oldest_stranger->dismiss();
    return true;
  }

  bool accept_one() {
    os::Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return false;
    visits_.emplace_back(house_, std::move(socket), standby_);
    return true;
  }

  os::Fd listener_;
  std::mutex mutex_;  ///< Guards the next listener.
  os::Fd next_listener_;
  os::Wakeup has_next_listener_;
  House house_;
  std::list<Visit> visits_;
  os::SerialThread standby_;
  std::jthread acceptor_;
};

Server::Server(os::Fd listener, Handler handler, Doorman doorman)
    : threads_(std::make_unique<Threads>(std::move(listener), std::move(handler), std::move(doorman))) {}
Server::~Server() = default;

void Server::listen_on(os::Fd listener) { threads_->listen_on(std::move(listener)); }

}  // namespace dagward::api
