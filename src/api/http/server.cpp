// The server's thread, and which clients it lets in.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <sys/resource.h>
#include <sys/socket.h>

#include <list>
#include <thread>

#include "api/http/connection.hpp"

namespace dagward::api {
namespace {

/// This counts parked connections too, and the next two do not.
constexpr std::size_t kMostConnections = 16'384;
constexpr std::size_t kMostActive = 1024;
constexpr std::size_t kMostActiveWithAuthenticator = 256;
/// This far apart, anonymous requests take a small part of one core, however many there are.
constexpr Duration kAnonymousGap = 1ms;
/// Clients leave this many descriptors to workers, the database and alerts, but a few clients are always let in.
constexpr rlim_t kSpareDescriptors = 64;
constexpr std::size_t kLeastConnections = 4;
/// Nothing tells the server when another part of the daemon has closed a descriptor, so it looks again this often.
constexpr Duration kAcceptRetryGap = 50ms;

/// The kernel gives out the lowest free number, so a high one means that few are left.
bool is_short_of_descriptors(int any) {
  const os::Fd lowest(::fcntl(any, F_DUPFD_CLOEXEC, 0));
  rlimit limit{};
  return !lowest || (::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
                     static_cast<rlim_t>(lowest.get()) + kSpareDescriptors >= limit.rlim_cur);
}

}  // namespace

/// Owns the server's thread and its connections, and accepts new ones while there is room for them.
class Server::Acceptor {
 public:
  Acceptor(Handler handler, Authenticator authenticator)
      : state_{.io = io_,
               .handler = std::move(handler),
               .authenticator = std::move(authenticator),
               .anonymous_requests = RateLimiter(*io_, kAnonymousGap),
               .on_fewer_active = [this] { pause_.cancel(); }} {
    state_.most_active = state_.authenticator ? kMostActiveWithAuthenticator : kMostActive;
    asio::co_spawn(*io_, accept_until_stopped(), OnEnd([](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    }));
    thread_ = std::jthread([this] { io_->run(); });
  }

  /// The thread ends by itself once the last connection has.
  // NOLINTNEXTLINE(bugprone-exception-escape): posting fails only without memory, and the thread would then never end.
  ~Acceptor() {
    asio::post(*io_, [this] {
      state_.is_stopping = true;
      listener_.close();
      pause_.cancel();
      for (const auto& connection : connections_) connection->finish();
    });
  }

  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;

  void listen_on(os::Fd listener) {
    asio::post(*io_, [this, listener = std::move(listener)]() mutable {
      // Clients that have reached the old socket are not turned away.
      while (listener_.is_open() && has_room() && accept_one() == 0) {
      }
      listener_.close();
      listener_.assign(listener.release());
      pause_.cancel();
    });
  }

 private:
  using OnEnd = std::function<void(const std::exception_ptr&)>;

  asio::awaitable<void> accept_until_stopped() {
    while (!state_.is_stopping) {
      ErrorCode error;
      if (listener_.is_open()) {
        co_await listener_.async_wait(asio::posix::descriptor_base::wait_read,
                                      asio::redirect_error(asio::use_awaitable, error));
        if (state_.is_stopping || error == asio::error::operation_aborted || (!error && admit_one())) continue;
        // Clients wait in the listen queue while there is no room or descriptor for them.
        pause_.expires_after(kAcceptRetryGap);
      } else {
        pause_.expires_at(asio::steady_timer::time_point::max());
      }
      co_await pause_.async_wait(asio::redirect_error(asio::use_awaitable, error));
    }
  }

  bool has_room() {
    return connections_.size() < kLeastConnections ||
           (connections_.size() < kMostConnections && state_.active < state_.most_active &&
            !is_short_of_descriptors(listener_.native_handle()));
  }

  /// Gives false if a client has to wait. A full server closes its oldest anonymous connection for the new one.
  bool admit_one() {
    if (!has_room()) {
      const auto oldest = std::ranges::find_if(connections_, &Connection::is_anonymous);
      if (oldest == connections_.end()) return false;
      (*oldest)->close();
    }
    const int error = accept_one();
    return error == 0 || error == EAGAIN;
  }

  /// Gives the `errno`, or 0. Asio's own `accept` would let a task that starts just then inherit the socket.
  int accept_one() {
    os::Fd socket(::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return errno;
    try {
      connections_.push_back(std::make_shared<Connection>(state_, *io_, std::move(socket)));
    } catch (const std::exception&) {
      return ENOMEM;
    }
    // An exception in a connection costs its client that connection, and no more.
    asio::co_spawn(*io_, connections_.back()->serve(),
                   OnEnd([this, place = std::prev(connections_.end())](const std::exception_ptr&) {
                     (*place)->close();
                     connections_.erase(place);
                     pause_.cancel();
                   }));
    return 0;
  }

  std::shared_ptr<asio::io_context> io_ = std::make_shared<asio::io_context>(1);
  asio::posix::stream_descriptor listener_{*io_};
  asio::steady_timer pause_{*io_};
  ServerState state_;
  std::list<std::shared_ptr<Connection>> connections_;  ///< The oldest comes first.
  std::jthread thread_;
};

Server::Server(os::Fd listener, Handler handler, Authenticator authenticator)
    : acceptor_(std::make_unique<Acceptor>(std::move(handler), std::move(authenticator))) {
  if (listener) listen_on(std::move(listener));
}

Server::~Server() = default;

void Server::listen_on(os::Fd listener) { acceptor_->listen_on(std::move(listener)); }

}  // namespace dagward::api
