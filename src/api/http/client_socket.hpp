#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>

#include <memory>
#include <optional>

#include "dagward/os/file.hpp"

namespace dagward::api {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

/// The server's end of one connection, with a deadline for reads and writes. It knows nothing of HTTP. One coroutine
/// awaits its operations, one at a time, and every call is made on the server's thread.
class ClientSocket : public std::enable_shared_from_this<ClientSocket> {
 public:
  ClientSocket(asio::io_context& io, os::Fd socket);

  /// Reads and writes fail with `timed_out` once this time has passed.
  void set_deadline(Duration from_now);
  void clear_deadline();

  /// The bytes that have been read and not yet consumed.
  boost::beast::flat_buffer& input() { return input_; }
  /// Adds at least one byte to `input`, or else gives an error.
  asio::awaitable<ErrorCode> read_more();
  /// Gives whether all of both parts was written.
  asio::awaitable<bool> write(std::string_view first, std::string_view second);
  /// Ends the output, and discards input for a moment. Closing with input unread would reset the connection, and the
  /// client might never see what was written last.
  asio::awaitable<void> linger();

  /// Returns after `span`, if there is one, or once `wake` or `close` has been called since the last sleep.
  asio::awaitable<void> sleep(std::optional<Duration> span);
  void wake();

  /// Until `stop_watching`, the socket closes as soon as the client hangs up. There must be no read meanwhile.
  void watch_for_hangup();
  void stop_watching();

  /// Ends the operation that is being awaited, and makes each later one fail.
  void close();
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }

 private:
  /// Keeps what a waiting client has sent ahead. Gives false if the client has hung up, or has sent too much.
  bool take_early_input();
  [[nodiscard]] std::size_t next_read_size() const;

  asio::generic::stream_protocol::socket socket_;
  boost::beast::flat_buffer input_;
  asio::steady_timer deadline_;
  asio::steady_timer sleep_;
  bool has_timed_out_ = false;
  bool is_woken_ = false;
  bool is_watching_ = false;
};

}  // namespace dagward::api
