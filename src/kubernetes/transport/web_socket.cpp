#include "kubernetes/transport/web_socket.hpp"

#include <boost/asio/post.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "dagward/os/machine.hpp"
#include "kubernetes/transport/loop_context.hpp"
#include "kubernetes/transport/tls_socket.hpp"

namespace dagward::kubernetes {
namespace {

namespace beast = boost::beast;

}  // namespace

/// Presents a `TlsSocket` to Beast. Once that is closed, no operation ever completes.
// NOLINTNEXTLINE(misc-use-internal-linkage): it is a member of a class that a header declares.
struct BeastSocket {
  using executor_type = asio::io_context::executor_type;  // NOLINT(readability-identifier-naming)

  [[nodiscard]] executor_type get_executor() const { return executor; }

  // NOLINTBEGIN(misc-no-recursion): each handler runs from the loop.
  void async_read_some(const auto& buffers, auto&& handler) {
    asio::mutable_buffer first;
    for (const asio::mutable_buffer each : beast::buffers_range_ref(buffers)) {
      if (first.size() == 0) first = each;
    }
    if (first.size() == 0) return complete(std::forward<decltype(handler)>(handler), ErrorCode(), std::size_t{0});
    if (!socket) return;
    socket->read_some(
        {static_cast<char*>(first.data()), first.size()},
        [this, handler = std::forward<decltype(handler)>(handler)](const Result<std::size_t>& got) mutable {
          if (!got) cause = got.error();
          handler(got ? ErrorCode() : asio::error::connection_reset, got.value_or(0));
        });
  }

  /// A failure is kept from Beast, which would stop reading. What the server sent before it hung up is still wanted,
  /// and the read fails soon enough.
  void async_write_some(const auto& buffers, auto&& handler) {
    std::string bytes(asio::buffer_size(buffers), '\0');
    const std::size_t size = asio::buffer_copy(asio::buffer(bytes), buffers);
    if (size == 0) return complete(std::forward<decltype(handler)>(handler), ErrorCode(), size);
    if (!socket) return;
    socket->write(std::move(bytes), [size, handler = std::forward<decltype(handler)>(handler)](
                                        const Result<std::size_t>&) mutable { handler(ErrorCode(), size); });
  }

  void complete(auto&& handler, auto... results) const {
    asio::post(executor,
               [handler = std::forward<decltype(handler)>(handler), results...]() mutable { handler(results...); });
  }

  friend void async_teardown(beast::role_type, BeastSocket& stream, auto&& handler) {
    stream.complete(std::forward<decltype(handler)>(handler), ErrorCode());
  }
  // NOLINTEND(misc-no-recursion)

  friend void beast_close_socket(BeastSocket& stream) { stream.socket.reset(); }

  executor_type executor;
  std::unique_ptr<TlsSocket> socket;
  std::string cause;  ///< Why a read has failed.
};

class WebSocket::Session : public std::enable_shared_from_this<Session> {
 public:
  Session(LoopThread& loop, WebSocketPlan plan)
      : loop_(loop), plan_(std::move(plan)), stream_(BeastSocket{loop.context().io.get_executor()}) {
    timer_ = TlsSocket::connect(loop, plan_.destination, plan_.connect_patience, [this](auto connected) {
      if (!connected) return end(std::unexpected(not_sent(connected.error())));
      stream_.next_layer().socket = std::move(*connected);
      shake_hands();
    });
  }

  void send(std::string message);

  void close() {
    is_over_ = true;
    timer_ = {};
    stream_.next_layer().socket.reset();
  }

 private:
  /// Returns a handler for Beast, which calls `next` unless the session is over.
  auto then(const auto& next) {
    return [weak = weak_from_this(), next](auto... results) {  // NOLINT(misc-no-recursion)
      if (const auto self = weak.lock(); self && !self->is_over_) next(results...);
    };
  }

  void shake_hands() {
    timer_ = loop_.after(plan_.answer_patience,
                         [this] { lose("no answer came within " + format_duration(plan_.answer_patience)); });
    stream_.binary(true);
    // Kubernetes takes each frame for a whole message.
    stream_.auto_fragment(false);
    stream_.read_message_max(0);
    stream_.set_option(beast::websocket::stream_base::decorator([this](beast::websocket::request_type& request) {
      for (const auto& [name, value] : usual_headers(std::exchange(plan_.token, {}))) request.set(name, value);
      request.set(beast::http::field::sec_websocket_protocol, plan_.protocol);
    }));
    const ApiServer& server = plan_.destination->server;
    const auto response = std::make_shared<beast::websocket::response_type>();
    stream_.async_handshake(*response, host_header(server), request_target(server, plan_.path),
                            then([this, response](ErrorCode error) {
                              if (error == beast::websocket::error::upgrade_declined) {
                                return end(HttpResponse{.status = static_cast<int>(response->result_int()),
                                                        .retry_after = (*response)[beast::http::field::retry_after],
                                                        .body = std::move(response->body())});
                              }
                              if (error) return lose(error);
                              await_sign_of_life();
                              read_more();
                              plan_.on_open((*response)[beast::http::field::sec_websocket_protocol]);
                            }));
  }

  // NOLINTBEGIN(misc-no-recursion): each handler runs from the loop.
  void read_more() {
    // A stream idles between messages, so it has a large buffer only within one.
    const std::size_t size = stream_.is_message_done() ? kKiB : 32 * kKiB;
    if (buffer_.size() != size) buffer_ = std::vector<char>(size);
    stream_.async_read_some(asio::buffer(buffer_), then([this](ErrorCode error, std::size_t got) {
                              if (error) return lose(error);
                              plan_.on_piece({buffer_.data(), got}, stream_.is_message_done());
                              if (!is_over_) read_more();
                            }));
  }

  /// The time for an answer counts from the ping, so a stream is not given up because this process was held up.
  void await_sign_of_life(std::optional<SteadyTime> pinged_at = std::nullopt) {
    const Duration half = plan_.longest_silence / 2;
    const SteadyTime since = pinged_at.value_or(heard_at());
    timer_ = loop_.after(since + half - os::now().steady, [this, since, has_pinged = pinged_at.has_value()] {
      if (heard_at() > since) return await_sign_of_life();
      if (has_pinged) return lose("nothing came for " + format_duration(plan_.longest_silence));
      if (!std::exchange(is_pinging_, true)) stream_.async_ping({}, then([this](ErrorCode) { is_pinging_ = false; }));
      await_sign_of_life(os::now().steady);
    });
  }
  // NOLINTEND(misc-no-recursion)

  [[nodiscard]] SteadyTime heard_at() const {
    const auto& socket = stream_.next_layer().socket;
    return socket ? socket->heard_at() : SteadyTime();
  }

  void lose(ErrorCode error) {
    const std::string& cause = stream_.next_layer().cause;
    lose(!cause.empty() ? cause : error == beast::websocket::error::closed ? "it hung up" : error.message());
  }

  void lose(const std::string& cause) { end(std::unexpected(lost_connection(plan_.destination->server, cause))); }

  void end(HttpResult result) {
    const auto self = shared_from_this();
    close();
    plan_.on_end(std::move(result));
  }

  LoopThread& loop_;
  WebSocketPlan plan_;
  std::vector<char> buffer_;
  beast::websocket::stream<BeastSocket, false> stream_;
  Handle timer_;  ///< The connecting, and then the present deadline.
  bool is_pinging_ = false;
  bool is_over_ = false;
};

void WebSocket::Session::send(std::string message) {
  if (is_over_) return;
  // Beast masks a message in a buffer that it keeps, and each filling of that becomes a record of TLS.
  stream_.write_buffer_bytes(std::clamp<std::size_t>(message.size(), kKiB, 16 * kKiB - 16));
  const auto kept = std::make_shared<std::string>(std::move(message));
  stream_.async_write(asio::buffer(*kept), then([this, kept](ErrorCode error, std::size_t) {
                        if (!error) plan_.on_sent();
                      }));
}

WebSocket::WebSocket(LoopThread& loop, WebSocketPlan plan)
    : session_(std::make_shared<Session>(loop, std::move(plan))) {}
WebSocket::~WebSocket() { session_->close(); }

void WebSocket::send(std::string message) { session_->send(std::move(message)); }

}  // namespace dagward::kubernetes
