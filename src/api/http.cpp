#include "dagward/api/http.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <list>
#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/os/signals.hpp"
#include "dagward/os/socket.hpp"

namespace dagward::api {
namespace {

namespace http = boost::beast::http;
using ErrorCode = boost::beast::error_code;

constexpr std::size_t kMostConnections = 1024;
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

bool send(Stream& stream, Response response, bool keep_alive) {
  http::response<http::string_body> message(static_cast<http::status>(response.status), 11, std::move(response.body));
  message.set(http::field::content_type, response.type);
  for (const auto& [name, value] : response.headers) message.set(name, value);
  message.keep_alive(keep_alive);
  message.prepare_payload();
  ErrorCode error;
  stream.allow(kResponsePatience);
  http::write(stream, message, error);
  return !error && keep_alive;
}

Response answer(const Server::Handler& handler, const Request& request) {
  try {
    return handler(request);
  } catch (const std::exception& error) {
    return error_response(500, error.what());
  }
}

void converse(const os::Fd& socket, int give_up, const Server::Handler& handler) {
  Stream stream(socket.get(), give_up);
  boost::beast::flat_buffer buffer;
  for (bool goes_on = true; goes_on;) {
    http::request_parser<http::string_body> parser;
    parser.body_limit(kLargestRequest);
    ErrorCode error;
    stream.allow(kRequestPatience);
    http::read(stream, buffer, parser, error);
    if (error == http::error::body_limit || error == http::error::header_limit) {
      send(stream, error_response(413, "the request is over the limit of 1MiB, or of 8KiB for its headers"), false);
    } else if (error && parser.got_some()) {
      send(stream, error_response(400, "this is no whole HTTP request: " + error.message()), false);
    }
    if (error) return;
    auto& message = parser.get();
    Request request{message.method_string(), message.target(), std::move(message.body()), os::peer_uid(socket.get())};
    for (const auto& header : message) request.headers[lower_ascii(header.name_string())] = header.value();
    goes_on = send(stream, answer(handler, request), message.keep_alive());
  }
}

}  // namespace

class Server::Threads {
 public:
  Threads(os::Fd listener, Handler handler)
      : listener_(std::move(listener)), handler_(std::move(handler)), acceptor_([this] { accept_all(); }) {}
  ~Threads() { stopping_.raise(); }

 private:
  struct Conversation {
    std::atomic<bool> over = false;
    std::jthread thread;
  };

  void accept_all() {
    std::list<Conversation> conversations;
    for (bool rests = false; true;) {
      conversations.remove_if([](const Conversation& each) { return each.over.load(); });
      // Clients wait in the listen queue while there is no thread or descriptor for them.
      rests = rests || conversations.size() >= kMostConnections;
      std::array<pollfd, 2> waits{{{stopping_.fd(), POLLIN, 0}, {rests ? -1 : listener_.get(), POLLIN, 0}}};
      ::poll(waits.data(), waits.size(), rests ? 50 : -1);
      if (waits[0].revents != 0) return;
      rests = waits[1].revents != 0 && !accept_one(conversations);
    }
  }

  bool accept_one(std::list<Conversation>& conversations) {
    os::Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) return false;
    Conversation& conversation = conversations.emplace_back();
    try {
      conversation.thread = std::jthread([this, &conversation, socket = std::move(socket)]() mutable {
        converse(std::exchange(socket, {}), stopping_.fd(), handler_);
        conversation.over = true;
      });
      return true;
    } catch (const std::system_error&) {
      conversations.pop_back();
      return false;
    }
  }

  os::Fd listener_;
  Handler handler_;
  os::Wakeup stopping_;
  std::jthread acceptor_;
};

Server::Server(os::Fd listener, Handler handler)
    : threads_(std::make_unique<Threads>(std::move(listener), std::move(handler))) {}
Server::~Server() = default;

Response exchange(const os::Fd& socket, const Request& request, Duration patience) {
  http::request<http::string_body> message(http::string_to_verb(request.method), request.target, 11, request.body);
  message.set(http::field::host, "localhost");
  if (!request.body.empty()) message.set(http::field::content_type, "application/json");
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
  http::read(stream, buffer, parser, error);
  if (error) throw std::runtime_error(error == boost::asio::error::timed_out ? "it does not answer" : "it hung up");

  Response response{static_cast<int>(parser.get().result_int()), std::move(parser.get().body()),
                    parser.get()[http::field::content_type]};
  for (const auto& header : parser.get()) response.headers[lower_ascii(header.name_string())] = header.value();
  return response;
}

}  // namespace dagward::api
