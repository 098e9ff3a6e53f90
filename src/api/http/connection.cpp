#include "api/http/connection.hpp"

#include <boost/asio/post.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <sstream>

#include "api/http/body_stream.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::api {
namespace {

namespace http = boost::beast::http;
using RequestParser = http::request_parser<http::string_body>;

/// An anonymous client may send no more than this, and a connection that holds more is never parked.
constexpr std::size_t kSmallBody = 4 * kKiB;
constexpr std::size_t kLargeResponse = 64 * kKiB;
constexpr Duration kRequestPatience = 10s;
constexpr Duration kResponsePatience = 60s;
constexpr Duration kResponsePatienceAtStop = 250ms;

enum class ParseUntil : std::uint8_t { EndOfHeader, EndOfBody };

asio::awaitable<ErrorCode> parse_request(ClientSocket* socket, RequestParser* parser, ParseUntil goal) {
  while (goal == ParseUntil::EndOfHeader ? !parser->is_header_done() : !parser->is_done()) {
    ErrorCode error = http::error::need_more;
    if (socket->input().size() > 0) {
      error = {};
      socket->input().consume(parser->put(socket->input().data(), error));
    }
    if (error == http::error::need_more) error = co_await socket->read_more();
    if (error == asio::error::eof) error = http::error::partial_message;
    if (error) co_return error;
  }
  co_return ErrorCode();
}

Response response_to_bad_request(const ErrorCode& error) {
  if (error == http::error::body_limit || error == http::error::header_limit)
    return error_response(413, "the request is over the limit of 1MiB, or of 8KiB for its headers");
  if (error == asio::error::timed_out) return error_response(408, "the request took over 10s to arrive");
  return error_response(400, "this is no whole HTTP request: " + error.message());
}

Request request_without_body(const http::request<http::string_body>& message, os::Peer peer) {
  Request request{.method = message.method() == http::verb::head ? "GET" : message.method_string(),
                  .target = message.target(),
                  .peer = peer};
  for (const auto& header : message) request.headers[lower_ascii(header.name_string())] = header.value();
  return request;
}

std::string header_text(const Response& response, bool keeps_alive) {
  http::response<http::empty_body> message(static_cast<http::status>(response.status), 11);
  message.set(http::field::content_type, response.type);
  for (const auto& [name, value] : response.headers) message.set(name, value);
  message.keep_alive(keeps_alive);
  if (!response.stream && message.result() != http::status::not_modified) message.content_length(response.body.size());
  std::ostringstream text;
  text << message.base();
  return std::move(text).str();
}

}  // namespace

void RateLimiter::enqueue(std::function<bool()> go_on) {
  queue_.push_back(std::move(go_on));
  if (!is_in_gap_) start_next_turn();
}

// NOLINTNEXTLINE(misc-no-recursion): the callback runs later, from the event loop.
void RateLimiter::start_next_turn() {
  for (is_in_gap_ = false; !is_in_gap_ && !queue_.empty(); queue_.pop_front()) is_in_gap_ = queue_.front()();
  if (!is_in_gap_) return;
  timer_.expires_after(gap_);
  timer_.async_wait([this](ErrorCode) { start_next_turn(); });  // NOLINT(misc-no-recursion)
}

Connection::Connection(ServerState& server, asio::io_context& io, os::Fd socket)
    : server_(server),
      peer_(os::peer_of(socket.get())),
      socket_(std::make_shared<ClientSocket>(io, std::move(socket))) {
  set_active(true);
}

asio::awaitable<void> Connection::serve() {
  // A client that always has its next request ready must not keep the server from stopping.
  for (bool goes_on = true; goes_on && !server_.is_stopping;) {
    std::optional<Request> request = co_await read_request();
    if (!request || !socket_->is_open()) break;
    is_answering_ = true;
    std::optional<Response> response = co_await wait_for_response(std::move(*request));
    if (!response) break;
    goes_on = co_await write_response(std::move(*response));
    is_answering_ = false;
  }
}

void Connection::finish() {
  if (!is_answering_) return close();
  socket_->set_deadline(kResponsePatienceAtStop);
  socket_->wake();
}

void Connection::close() {
  socket_->close();
  set_active(false);
}

void Connection::set_active(bool is_active) {
  if (std::exchange(is_active_, is_active) == is_active) return;
  if (is_active) {
    ++server_.active;
  } else {
    --server_.active;
    server_.on_fewer_active();
  }
}

asio::awaitable<std::optional<Request>> Connection::read_request() {
  RequestParser parser;
  parser.body_limit(kLargestRequest);
  socket_->set_deadline(kRequestPatience);
  ErrorCode error = co_await parse_request(socket_.get(), &parser, ParseUntil::EndOfHeader);
  if (error) {
    if (parser.got_some()) co_await refuse(response_to_bad_request(error));
    co_return std::nullopt;
  }

  Request request = request_without_body(parser.get(), peer_);
  if (!server_.authenticator || server_.authenticator(request)) {
    was_authenticated_ = true;
  } else {
    co_await wait_for_anonymous_turn();
    if (parser.chunked() || parser.content_length().value_or(0) > kSmallBody) {
      Response refusal = error_response(401, "a body of over 4KiB, or of no stated length, takes a valid token");
      co_await refuse(std::move(refusal));
      co_return std::nullopt;
    }
  }

  error = co_await parse_request(socket_.get(), &parser, ParseUntil::EndOfBody);
  if (error) {
    co_await refuse(response_to_bad_request(error));
    co_return std::nullopt;
  }
  socket_->clear_deadline();
  keeps_alive_ = parser.get().keep_alive();
  is_head_ = parser.get().method() == http::verb::head;
  only_reads_ = request.method == "GET";
  request.body = std::move(parser.get().body());
  co_return request;
}

asio::awaitable<void> Connection::wait_for_anonymous_turn() {
  has_turn_ = false;
  server_.anonymous_requests.enqueue([weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self || !self->socket_->is_open()) return false;
    self->has_turn_ = true;
    self->socket_->wake();
    return true;
  });
  while (!has_turn_ && socket_->is_open()) co_await socket_->sleep(std::nullopt);
}

asio::awaitable<void> Connection::refuse(Response response) {
  keeps_alive_ = false;
  is_head_ = false;
  co_await write_response(std::move(response));
  co_await socket_->linger();
}

// Other threads hold only weak pointers, so a connection is never used or destroyed off the server's thread.
Respond Connection::make_respond() {
  return [weak_io = server_.io, weak = weak_from_this()](Response response) {
    const auto io = weak_io.lock();
    if (!io) return;
    asio::post(*io, [weak, response = std::move(response)]() mutable {
      const auto self = weak.lock();
      if (!self) return;
      self->response_ = std::move(response);
      self->socket_->wake();
    });
  };
}

asio::awaitable<std::optional<Response>> Connection::wait_for_response(Request request) {
  socket_->input().shrink_to_fit();
  if (was_authenticated_ && request.body.size() + socket_->input().size() <= kSmallBody) set_active(false);
  CancelWait cancel_wait;
  try {
    cancel_wait = server_.handler(std::move(request), make_respond());
  } catch (const std::exception& error) {
    response_ = error_response(500, error.what());
  }
  // Only a long wait ends with the client's input. A client that has shut down its sending side after any other
  // request still gets its response.
  if (cancel_wait) socket_->watch_for_hangup();
  while (!response_ && socket_->is_open() && !(cancel_wait && server_.is_stopping))
    co_await socket_->sleep(std::nullopt);
  socket_->stop_watching();
  if (!response_ && cancel_wait) {
    cancel_wait();
    response_ = error_response(503, "the daemon is stopping");
  }
  if (!socket_->is_open()) co_return std::nullopt;
  set_active(true);
  co_return std::exchange(response_, std::nullopt);
}

asio::awaitable<bool> Connection::write_response(Response response) {
  // Thousands of connections may be parked, and they must not all come to hold a large response that nobody reads.
  if (only_reads_ && response.body.size() > kLargeResponse && server_.large_responses >= server_.most_active)
    response = error_response(503, "too many clients are slow to read their answers; try again");
  // When many parked connections are answered at once, they must not stay on and keep new ones out.
  const bool goes_on = keeps_alive_ && !response.stream && server_.active <= server_.most_active;
  const std::string header = header_text(response, goes_on);
  const std::string_view body = is_head_ ? std::string_view() : std::string_view(response.body);
  const std::size_t large = body.size() > kLargeResponse ? 1 : 0;

  socket_->set_deadline(server_.is_stopping ? kResponsePatienceAtStop : kResponsePatience);
  server_.large_responses += large;
  const bool is_written = co_await socket_->write(header, body);
  server_.large_responses -= large;
  if (is_written && response.stream && !is_head_) co_await write_stream(response.stream);
  co_return (is_written && goes_on);
}

asio::awaitable<void> Connection::write_stream(std::shared_ptr<BodyStream> stream) {
  stream->start([weak_io = server_.io, weak = std::weak_ptr(socket_)] {
    const auto io = weak_io.lock();
    if (!io) return;
    asio::post(*io, [weak] {
      if (const auto socket = weak.lock()) socket->wake();
    });
  });
  socket_->watch_for_hangup();
  while (socket_->is_open() && !server_.is_stopping) {
    const std::optional<BodyStream::Piece> piece = stream->next();
    if (!piece) break;
    socket_->set_deadline(kResponsePatience);
    const bool is_written = co_await socket_->write(piece->bytes, std::string_view());
    if (!is_written) break;
    socket_->clear_deadline();
    co_await socket_->sleep(piece->pause);
  }
}

}  // namespace dagward::api
