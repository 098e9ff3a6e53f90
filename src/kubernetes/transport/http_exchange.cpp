#include "kubernetes/transport/http_exchange.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>

namespace dagward::kubernetes {
namespace {

namespace http = boost::beast::http;

std::string request_text(const HttpExchange& exchange) {
  const HttpRequest& request = exchange.request;
  const ApiServer& server = exchange.destination->server;
  std::string text = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n", request.method, request_target(server, request.path),
                                 host_header(server));
  for (const auto& [name, value] : usual_headers(exchange.token)) text += fmt::format("{}: {}\r\n", name, value);
  if (!request.body.empty())
    text += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.content_type, request.body.size());
  return text + "\r\n" + request.body;
}

class RunningExchange : public std::enable_shared_from_this<RunningExchange> {
 public:
  RunningExchange(LoopThread& loop, ConnectionPool& pool, HttpExchange exchange)
      : loop_(loop), pool_(pool), exchange_(std::move(exchange)) {
    parser_.eager(true);
    parser_.header_limit(64 * kKiB);
    parser_.body_limit(exchange_.on_piece ? kGiB : 64 * kMiB);
    socket_ = pool_.take(exchange_.destination);
    may_be_stale_ = socket_ != nullptr;
    if (socket_)
      send();
    else
      connect();
  }

  void cancel() {
    is_over_ = true;
    socket_.reset();
    pending_ = {};
  }

 private:
  void connect() {
    pending_ = TlsSocket::connect(loop_, exchange_.destination, exchange_.connect_patience, [this](auto connected) {
      if (!connected) return end(std::unexpected(not_sent(connected.error())));
      socket_ = std::move(*connected);
      send();
    });
  }

  void send() {
    set_deadline();
    // A server that refuses a request may hang up before all of it is sent, and its answer says why.
    socket_->write(request_text(exchange_), [this](const auto&) { read_more(); });
  }

  void set_deadline() {
    pending_ = loop_.after(exchange_.answer_patience, [this] {
      // Whatever has silenced this connection has probably silenced the idle ones too.
      pool_.clear();
      lose("no answer came within " + format_duration(exchange_.answer_patience));
    });
  }

  void read_more() {
    socket_->read_some(buffer_, [this](const Result<std::size_t>& got) {
      const auto self = shared_from_this();
      if (got)
        take({buffer_.data(), *got});
      else
        take_end(got.error());
    });
  }

  void take(std::string_view bytes) {
    may_be_stale_ = false;
    unparsed_ += bytes;
    for (boost::beast::error_code error; !error && !unparsed_.empty() && !parser_.is_done();) {
      unparsed_.erase(0, parser_.put(boost::asio::buffer(unparsed_), error));
      if (error && error != http::error::need_more) return lose("its answer cannot be read: " + error.message());
    }
    if (exchange_.on_piece && parser_.is_header_done() && parser_.get().result() == http::status::ok) {
      set_deadline();
      exchange_.on_piece(std::exchange(parser_.get().body(), {}));
      if (is_over_) return;
    }
    if (!parser_.is_done()) return read_more();
    if (parser_.keep_alive() && unparsed_.empty()) pool_.keep(exchange_.destination, std::move(socket_));
    answer();
  }

  void take_end(const std::string& cause) {
    // The server may have closed a kept connection just as the request was sent.
    if (std::exchange(may_be_stale_, false) && exchange_.request.method == "GET") return connect();
    if (parser_.is_header_done() && parser_.need_eof()) return answer();
    lose(cause);
  }

  void answer() {
    auto& response = parser_.get();
    end(HttpResponse{.status = static_cast<int>(response.result_int()),
                     .retry_after = response[http::field::retry_after],
                     .body = std::move(response.body())});
  }

  void lose(const std::string& cause) { end(std::unexpected(lost_connection(exchange_.destination->server, cause))); }

  void end(HttpResult result) {
    const auto self = shared_from_this();
    cancel();
    exchange_.on_end(std::move(result));
  }

  LoopThread& loop_;
  ConnectionPool& pool_;
  HttpExchange exchange_;
  http::response_parser<http::string_body> parser_;
  std::array<char, 16 * kKiB> buffer_{};
  std::string unparsed_;
  std::unique_ptr<TlsSocket> socket_;
  Handle pending_;  ///< The connecting, and then the deadline.
  bool may_be_stale_ = false;
  bool is_over_ = false;
};

}  // namespace

Handle start_exchange(LoopThread& loop, ConnectionPool& pool, HttpExchange exchange) {
  return Handle([running = std::make_shared<RunningExchange>(loop, pool, std::move(exchange))] { running->cancel(); });
}

}  // namespace dagward::kubernetes
