// The client that the commands use. A command makes one request at a time, so it blocks and needs no event loop.

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <poll.h>
#include <sys/socket.h>

#include "dagward/api/http.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::api {
namespace {

/// Presents a non-blocking socket to Beast as a blocking stream with a deadline.
class BlockingSocket {
 public:
  using ErrorCode = boost::beast::error_code;

  BlockingSocket(int socket, SteadyTime deadline) : socket_(socket), deadline_(deadline) {}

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
      if (pollfd wait{socket_, event, 0}; ::poll(&wait, 1, os::poll_timeout(deadline_)) == 0) {
        error = boost::asio::error::timed_out;
        return 0;
      }
    }
  }

  int socket_;
  SteadyTime deadline_;
};

}  // namespace

Response exchange(const os::Fd& socket, const Request& request, Duration patience) {
  namespace http = boost::beast::http;
  http::request<http::string_body> message(http::string_to_verb(request.method), request.target, 11, request.body);
  message.set(http::field::host, "localhost");
  if (!request.body.empty()) message.set(http::field::content_type, "application/json");
  for (const auto& [name, value] : request.headers) message.set(name, value);
  message.keep_alive(false);
  message.prepare_payload();

  BlockingSocket stream(socket.get(), os::now().steady + patience);
  boost::beast::error_code error;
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
