#include "kubernetes/transport/tls_socket.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <deque>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/access/server_address.hpp"
#include "kubernetes/transport/loop_context.hpp"

namespace dagward::kubernetes {

using Tcp = asio::ip::tcp;

/// Only the `TlsSocket`, or the `Connector` before it, keeps this alive.
struct TlsSocket::State : std::enable_shared_from_this<State> {
  /// A call of OpenSSL, which is made again until it no longer has to wait for the socket.
  using Step = std::move_only_function<int(SSL*)>;

  explicit State(asio::io_context& io) : socket(io) {}

  void start(Step step, OnMoved on_done) {
    asio::post(socket.get_executor(),
               [weak = weak_from_this(), step = std::move(step), on_done = std::move(on_done)]() mutable {
                 if (const auto self = weak.lock()) self->advance(std::move(step), std::move(on_done));
               });
  }

  void advance(Step step, OnMoved on_done) {  // NOLINT(misc-no-recursion)
    ::ERR_clear_error();
    const int result = step(tls.get());
    const int system_error = errno;
    if (result > 0) return on_done(static_cast<std::size_t>(result));
    const int need = ::SSL_get_error(tls.get(), result);
    if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE)
      return on_done(std::unexpected(cause_of(need, system_error)));
    socket.async_wait(need == SSL_ERROR_WANT_READ ? Tcp::socket::wait_read : Tcp::socket::wait_write,
                      [weak = weak_from_this(), step = std::move(step),
                       on_done = std::move(on_done)](ErrorCode error) mutable {  // NOLINT(misc-no-recursion)
                        const auto self = weak.lock();
                        if (!self) return;
                        if (error) return on_done(std::unexpected(error.message()));
                        self->heard_at = os::now().steady;
                        self->advance(std::move(step), std::move(on_done));
                      });
  }

  [[nodiscard]] std::string cause_of(int need, int system_error) const {
    if (need == SSL_ERROR_SYSCALL && system_error != 0) return os::error_text(system_error);
    if (need != SSL_ERROR_SSL) return "it hung up";
    if (ERR_GET_REASON(::ERR_peek_last_error()) != SSL_R_CERTIFICATE_VERIFY_FAILED) return take_tls_error();
    return fmt::format("its certificate is not trusted: {}",
                       ::X509_verify_cert_error_string(::SSL_get_verify_result(tls.get())));
  }

  Tcp::socket socket;
  std::unique_ptr<SSL, decltype(&::SSL_free)> tls{nullptr, ::SSL_free};
  SteadyTime heard_at = os::now().steady;
};

/// Asio's handlers keep this alive, since they use its buffer. They do nothing once it has ended.
class TlsSocket::Connector : public std::enable_shared_from_this<Connector> {
 public:
  Connector(LoopThread& loop, std::shared_ptr<const Destination> destination, Duration patience,
            OnConnected on_connected)
      : loop_(loop),
        destination_(std::move(destination)),
        patience_(patience),
        on_connected_(std::move(on_connected)),
        resolver_(loop.context().io),
        state_(std::make_shared<State>(loop.context().io)) {}

  void start() {
    deadline_ = loop_.after(patience_, [this] { fail("no answer came within " + format_duration(patience_)); });
    loop_.post([self = shared_from_this()] {
      if (self->on_connected_) self->resolve();
    });
  }

  /// Returns the callback, which has not been called.
  OnConnected end() {
    deadline_ = {};
    address_deadline_ = {};
    resolver_.cancel();
    if (state_) close_socket();
    return std::exchange(on_connected_, nullptr);
  }

 private:
  [[nodiscard]] const ApiServer& server() const { return destination_->server; }

  /// Returns a handler for Asio, which goes on with `next` if all is well.
  auto then(auto next) {
    return [self = shared_from_this(), next](ErrorCode error, const auto& result) {
      if (!self->on_connected_) return;
      if (error) return self->fail(error.message());
      next(result);
    };
  }

  void resolve() {
    const os::Endpoint& peer = server().proxy ? server().proxy->endpoint : server().endpoint;
    ErrorCode is_name;
    if (const auto address = asio::ip::make_address(unbracketed(peer.host), is_name); !is_name) {
      addresses_.emplace_back(address, *peer.port);
      return try_next_address();
    }
    try {
      resolver_.async_resolve(peer.host, std::to_string(*peer.port), Tcp::resolver::numeric_service,
                              then([this](const auto& found) {
                                addresses_.assign(found.begin(), found.end());
                                try_next_address();
                              }));
    } catch (const boost::system::system_error& error) {
      // Asio looks names up on a thread, which it makes for the first of them.
      fail(error.code().message());
    }
  }

  void try_next_address() {  // NOLINT(misc-no-recursion)
    const Tcp::endpoint address = addresses_.front();
    addresses_.pop_front();
    close_socket();
    // An address that is silent must leave time for the others.
    address_deadline_ = addresses_.empty() ? Handle() : loop_.after(patience_ / 3, [this] { close_socket(); });
    state_->socket.async_connect(address, [self = shared_from_this()](ErrorCode error) {  // NOLINT(misc-no-recursion)
      if (!self->on_connected_) return;
      self->address_deadline_ = {};
      if (!error) self->state_->socket.non_blocking(true, error);  // NOLINT(bugprone-unused-return-value)
      if (!error) return self->server().proxy ? self->ask_for_tunnel() : self->shake_hands();
      return self->addresses_.empty() ? self->fail(error.message()) : self->try_next_address();
    });
  }

  void ask_for_tunnel() {
    const std::string& authorization = server().proxy->authorization;
    buffer_ = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", server().endpoint.text(),
                          authorization.empty() ? "" : "Proxy-Authorization: " + authorization + "\r\n");
    asio::async_write(
        state_->socket, asio::buffer(buffer_), then([this](std::size_t) {
          buffer_.clear();
          asio::async_read_until(
              state_->socket, asio::dynamic_buffer(buffer_, 16 * kKiB), "\r\n\r\n", then([this](std::size_t) {
                const auto words = split_words(buffer_);
                const auto status = words.size() > 1 ? parse_integer(words[1]) : std::nullopt;
                if (status.value_or(0) / 100 == 2) return shake_hands();
                fail(status ? fmt::format("the proxy answered {}", *status) : "the proxy does not speak HTTP");
              }));
        }));
  }

  void shake_hands() {
    const int socket = state_->socket.native_handle();
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // On a slow link, a ping would otherwise wait behind megabytes that the kernel has taken.
    const int most_unsent = 64 * kKiB;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent, sizeof most_unsent);
    state_->tls.reset(::SSL_new(destination_->tls.get()));
    if (!state_->tls || ::SSL_set_fd(state_->tls.get(), socket) != 1) return fail(take_tls_error());
    ErrorCode is_name;
    asio::ip::make_address(server().tls_name, is_name);
    if (is_name) SSL_set_tlsext_host_name(state_->tls.get(), server().tls_name.c_str());
    state_->start(::SSL_connect, [self = shared_from_this()](const Result<std::size_t>& shaken) {
      if (!self->on_connected_) return;
      if (!shaken) return self->fail(shaken.error());
      std::unique_ptr<TlsSocket> connected(new TlsSocket(std::move(self->state_)));
      self->end()(std::move(connected));
    });
  }

  void close_socket() {
    ErrorCode ignored;
    state_->socket.close(ignored);  // NOLINT(bugprone-unused-return-value)
    // OpenSSL must not use the descriptor's number again, which another socket may get.
    if (state_->tls) ::SSL_set_bio(state_->tls.get(), nullptr, nullptr);
  }

  void fail(const std::string& cause) {
    const std::string way = server().proxy ? " through the proxy " + server().proxy->endpoint.text() : "";
    const std::string message = fmt::format("cannot connect to the API server {}{}: {}", server().url, way, cause);
    end()(std::unexpected(message));
  }

  LoopThread& loop_;
  std::shared_ptr<const Destination> destination_;
  Duration patience_;
  OnConnected on_connected_;  ///< It is empty once this has ended.
  Tcp::resolver resolver_;
  std::shared_ptr<State> state_;
  std::deque<Tcp::endpoint> addresses_;
  std::string buffer_;
  Handle deadline_;
  Handle address_deadline_;
};

Handle TlsSocket::connect(LoopThread& loop, std::shared_ptr<const Destination> destination, Duration patience,
                          OnConnected on_connected) {
  const auto connector = std::make_shared<Connector>(loop, std::move(destination), patience, std::move(on_connected));
  connector->start();
  return Handle([connector] { connector->end(); });
}

void TlsSocket::read_some(std::span<char> buffer, OnMoved on_read) {
  state_->start(
      [buffer, state = state_.get()](SSL* tls) {
        const int got = ::SSL_read(tls, buffer.data(), static_cast<int>(buffer.size()));
        if (got > 0) state->heard_at = os::now().steady;
        return got;
      },
      std::move(on_read));
}

void TlsSocket::write(std::string bytes, OnMoved on_written) {
  state_->start(
      [bytes = std::move(bytes)](SSL* tls) { return ::SSL_write(tls, bytes.data(), static_cast<int>(bytes.size())); },
      std::move(on_written));
}

bool TlsSocket::is_quiet() const {
  char byte = 0;
  ::ERR_clear_error();
  return ::SSL_get_error(state_->tls.get(), ::SSL_peek(state_->tls.get(), &byte, 1)) == SSL_ERROR_WANT_READ;
}

SteadyTime TlsSocket::heard_at() const { return state_->heard_at; }

}  // namespace dagward::kubernetes
