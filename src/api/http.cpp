#include "dagward/api/http.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <poll.h>
#include <sys/socket.h>

#include "api/conversation.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/signals.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::api {
namespace {

namespace http = boost::beast::http;
using ErrorCode = boost::beast::error_code;

constexpr std::uint64_t kLargestStrangersBody = 4 * kKiB;
constexpr Duration kRequestPatience = 10s;
constexpr Duration kResponsePatience = 60s;

/// A non-blocking socket as a blocking Beast stream with a deadline.
class Stream {
 public:
  Stream(int socket, int give_up) : socket_(socket), give_up_(give_up) {}

  void allow(Duration patience) { deadline_ = os::now().steady + patience; }

  std::size_t read_some(const auto& buffers, ErrorCode& error) {
    const boost::asio::mutable_buffer buffer = *boost::asio::buffer_sequence_begin(buffers);
    const std::size_t got = transfer(POLLIN, error, [&] { return ::recv(socket_, buffer.data(), buffer.size(), 0); });
    if (got == 0 && !error) error = boost::asio::error::eof;
    return got;
  }

  std::size_t write_some(const auto& buffers, ErrorCode& error) {
    std::vector<iovec> pieces;
    for (auto each = boost::asio::buffer_sequence_begin(buffers); each != boost::asio::buffer_sequence_end(buffers);
         ++each) {
      const boost::asio::const_buffer buffer = *each;
      pieces.push_back({const_cast<void*>(buffer.data()), buffer.size()});
    }
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    return transfer(POLLOUT, error, [&] { return ::sendmsg(socket_, &message, MSG_NOSIGNAL); });
  }

  /// Waits for another descriptor or the deadline. False if the peer hangs up first, or it is time to give up.
  [[nodiscard]] bool wait_beside(int fd) const {
    std::array<pollfd, 3> waits{{{socket_, POLLRDHUP, 0}, {give_up_, POLLIN, 0}, {fd, POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), os::poll_timeout(deadline_));
    return waits[0].revents == 0 && waits[1].revents == 0;
  }

  [[nodiscard]] bool must_give_up() const {
    pollfd wait{give_up_, POLLIN, 0};
    return ::poll(&wait, 1, 0) > 0;
  }

  /// Closing with input unread would reset the connection, and the peer might never see why it was refused.
  void linger() {
    ::shutdown(socket_, SHUT_WR);
    allow(1s);
    std::array<char, 16 * kKiB> ignored{};
    for (ErrorCode error; !error && os::now().steady < deadline_;) read_some(boost::asio::buffer(ignored), error);
  }

  // Beast asks that these exist, and calls only the forms above.
  std::size_t read_some(const auto& buffers);
  std::size_t write_some(const auto& buffers);

 private:
  std::size_t transfer(short event, ErrorCode& error, const auto& call) {
    error = {};
    while (true) {
      const ssize_t moved = call();
      if (moved >= 0) return static_cast<std::size_t>(moved);
      if (errno != EAGAIN) {
        error.assign(errno, boost::system::system_category());
        return 0;
      }
      std::array<pollfd, 2> waits{{{socket_, event, 0}, {give_up_, POLLIN, 0}}};
      if (::poll(waits.data(), waits.size(), os::poll_timeout(deadline_)) == 0 || waits[1].revents != 0) {
        error = boost::asio::error::timed_out;
        return 0;
      }
    }
  }

  int socket_;
  int give_up_;
  SteadyTime deadline_;
};

class StreamOutlet : public Outlet {
 public:
  explicit StreamOutlet(Stream& stream) : stream_(stream) {}

  bool write(std::string_view bytes) override {
    ErrorCode error;
    stream_.allow(kResponsePatience);
    while (!bytes.empty() && !error)
      bytes.remove_prefix(stream_.write_some(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
    return !error;
  }

  bool wait(int fd, Duration patience) override {
    stream_.allow(patience);
    return stream_.wait_beside(fd);
  }

 private:
  Stream& stream_;
};

/// Gives whether the connection goes on.
bool send(Stream& stream, Response response, bool keep_alive, bool head_only = false) {
  http::response<http::string_body> message(static_cast<http::status>(response.status), 11, std::move(response.body));
  message.set(http::field::content_type, response.type);
  for (const auto& [name, value] : response.headers) message.set(name, value);
  message.keep_alive(keep_alive && !response.stream);
  if (!response.stream && message.result() != http::status::not_modified) message.prepare_payload();
  if (head_only) message.body().clear();
  ErrorCode error;
  stream.allow(kResponsePatience);
  http::write(stream, message, error);
  if (StreamOutlet outlet(stream); response.stream && !error && !head_only) response.stream(outlet);
  return !error && message.keep_alive();
}

void turn_away(Stream& stream, Response response) {
  send(stream, std::move(response), false);
  stream.linger();
}

Response refusal_of(const ErrorCode& error) {
  if (error == http::error::body_limit || error == http::error::header_limit)
    return error_response(413, "the request is over the limit of 1MiB, or of 8KiB for its headers");
  if (error == boost::asio::error::timed_out) return error_response(408, "the request took over 10s to arrive");
  return error_response(400, "this is no whole HTTP request: " + error.message());
}

Request head_of(const http::request<http::string_body>& message, int socket) {
  Request request{.method = message.method() == http::verb::head ? "GET" : message.method_string(),
                  .target = message.target(),
                  .peer = os::peer_uid(socket)};
  for (const auto& header : message) request.headers[lower_ascii(header.name_string())] = header.value();
  return request;
}

}  // namespace

void converse(int socket, int give_up, Host& host) {
  Stream stream(socket, give_up);
  // The parser's own limits do not cover the line that starts a chunk.
  boost::beast::flat_buffer buffer(128 * kKiB);
  // A client that always has its next request ready is never waited for, and must not keep the server from stopping.
  for (bool goes_on = true; goes_on && !stream.must_give_up();) {
    http::request_parser<http::string_body> parser;
    parser.body_limit(kLargestRequest);
    ErrorCode error;
    stream.allow(kRequestPatience);
    http::read_header(stream, buffer, parser, error);
    if (error) return parser.got_some() ? turn_away(stream, refusal_of(error)) : void();

    Request request = head_of(parser.get(), socket);
    if (!host.admits(request) && (parser.chunked() || parser.content_length().value_or(0) > kLargestStrangersBody))
      return turn_away(stream, error_response(401, "a body of over 4KiB, or of no stated length, takes a valid token"));
    http::read(stream, buffer, parser, error);
    if (error) return turn_away(stream, refusal_of(error));
    request.body = std::move(parser.get().body());
    goes_on = send(stream, host.answer(request), parser.get().keep_alive() && host.keeps_alive(),
                   parser.get().method() == http::verb::head);
  }
}

Response exchange(const os::Fd& socket, const Request& request, Duration patience) {
  http::request<http::string_body> message(http::string_to_verb(request.method), request.target, 11, request.body);
  message.set(http::field::host, "localhost");
  if (!request.body.empty()) message.set(http::field::content_type, "application/json");
  for (const auto& [name, value] : request.headers) message.set(name, value);
  message.keep_alive(false);
  message.prepare_payload();

  Stream stream(socket.get(), -1);
  stream.allow(patience);
  ErrorCode error;
  // A server that refuses a request may hang up before all of it is sent, and its answer says why.
  http::write(stream, message, error);
  boost::beast::flat_buffer buffer;
  buffer.reserve(64 * kKiB);
  http::response_parser<http::string_body> parser;
  parser.body_limit(boost::none);
  parser.skip(request.method == "HEAD");
  http::read(stream, buffer, parser, error);
  if (error) throw std::runtime_error(error == boost::asio::error::timed_out ? "it does not answer" : "it hung up");

  Response response{static_cast<int>(parser.get().result_int()), std::move(parser.get().body()),
                    parser.get()[http::field::content_type]};
  for (const auto& header : parser.get()) response.headers[lower_ascii(header.name_string())] = header.value();
  return response;
}

}  // namespace dagward::api
