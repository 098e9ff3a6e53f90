#pragma once

#include <deque>

#include "api/http/client_socket.hpp"
#include "dagward/api/http.hpp"

namespace dagward::api {

/// Lets its callers go on one at a time and in order, a fixed time apart.
class RateLimiter {
 public:
  RateLimiter(asio::io_context& io, Duration gap) : timer_(io), gap_(gap) {}

  /// Calls `go_on` when its turn has come. If that gives false, its client has gone, and the turn is not used up.
  void enqueue(std::function<bool()> go_on);

 private:
  void start_next_turn();

  asio::steady_timer timer_;
  Duration gap_;
  std::deque<std::function<bool()>> queue_;
  bool is_in_gap_ = false;
};

/// What the connections of one server share. Only the server's thread uses it.
struct ServerState {
  std::weak_ptr<asio::io_context> io;
  Server::Handler handler;
  Server::Authenticator authenticator;
  RateLimiter anonymous_requests;
  /// A connection is active unless it is parked, which is when it holds next to no memory and only waits for its
  /// response. So clients that wait, for however long, keep no others out.
  std::size_t most_active = 0;
  std::function<void()> on_fewer_active;
  std::size_t active = 0;
  std::size_t large_responses = 0;  ///< How many are being written now.
  bool is_stopping = false;
};

/// Reads one client's requests and writes their responses. It lives on the server's thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(ServerState& server, asio::io_context& io, os::Fd socket);

  /// Returns when the client has gone or been too slow, or the server stops. The caller then calls `close`.
  asio::awaitable<void> serve();
  /// The server is stopping. A response that is being worked on is still sent.
  void finish();
  void close();

  /// Whether the connection is open, and has never shown valid credentials.
  [[nodiscard]] bool is_anonymous() const { return server_.authenticator && !was_authenticated_ && socket_->is_open(); }

 private:
  /// Gives nothing if no acceptable request comes. The client has then been told why.
  asio::awaitable<std::optional<Request>> read_request();
  asio::awaitable<void> wait_for_anonymous_turn();
  asio::awaitable<void> refuse(Response response);
  /// Has the handler work on the request. Gives nothing if the connection closes first.
  asio::awaitable<std::optional<Response>> wait_for_response(Request request);
  Respond make_respond();
  /// Gives whether the connection can take another request.
  asio::awaitable<bool> write_response(Response response);
  asio::awaitable<void> write_stream(std::shared_ptr<BodyStream> stream);
  void set_active(bool is_active);

  ServerState& server_;
  os::Peer peer_;
  std::shared_ptr<ClientSocket> socket_;
  bool is_active_ = false;
  bool was_authenticated_ = false;
  bool has_turn_ = false;

  // These are about the request in hand.
  bool is_answering_ = false;
  bool keeps_alive_ = false;
  bool is_head_ = false;
  bool only_reads_ = false;
  std::optional<Response> response_;
};

}  // namespace dagward::api
