#include "api/http/client_socket.hpp"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <sys/socket.h>

#include <array>

namespace dagward::api {
namespace {

/// The parser's own limits do not cover the line that starts a chunk, so the buffer has one too.
constexpr std::size_t kLargestInput = 128 * kKiB;
constexpr std::size_t kReadSize = 8 * kKiB;
constexpr Duration kLingerTime = 1s;

}  // namespace

ClientSocket::ClientSocket(asio::io_context& io, os::Fd socket)
    : socket_(io, asio::generic::stream_protocol(AF_UNSPEC, 0), socket.get()),
      input_(kLargestInput),
      deadline_(io),
      sleep_(io) {
  socket.release();
}

void ClientSocket::set_deadline(Duration from_now) {
  if (!is_open()) return;
  has_timed_out_ = false;
  deadline_.expires_after(from_now);
  deadline_.async_wait([self = shared_from_this()](ErrorCode error) {
    // The deadline may have been moved after this call was queued.
    if (error || self->deadline_.expiry() > asio::steady_timer::clock_type::now()) return;
    self->has_timed_out_ = true;
    if (self->is_open()) self->socket_.cancel();
  });
}

void ClientSocket::clear_deadline() { deadline_.expires_at(asio::steady_timer::time_point::max()); }

std::size_t ClientSocket::next_read_size() const { return std::min(kReadSize, kLargestInput - input_.size()); }

asio::awaitable<ErrorCode> ClientSocket::read_more() {
  if (has_timed_out_) co_return asio::error::timed_out;
  if (next_read_size() == 0) co_return asio::error::message_size;
  ErrorCode error;
  const asio::mutable_buffer space = input_.prepare(next_read_size());
  const std::size_t got = co_await socket_.async_read_some(space, asio::redirect_error(asio::use_awaitable, error));
  input_.commit(got);
  if (error && has_timed_out_) error = asio::error::timed_out;
  co_return error;
}

asio::awaitable<bool> ClientSocket::write(std::string_view first, std::string_view second) {
  std::array<asio::const_buffer, 2> rest{asio::buffer(first), asio::buffer(second)};
  ErrorCode error;
  while (asio::buffer_size(rest) > 0) {
    if (error || has_timed_out_) co_return false;
    const std::size_t sent = co_await socket_.async_write_some(rest, asio::redirect_error(asio::use_awaitable, error));
    const std::size_t of_first = std::min(sent, rest[0].size());
    rest[0] += of_first;
    rest[1] += sent - of_first;
  }
  co_return true;
}

asio::awaitable<void> ClientSocket::linger() {
  ::shutdown(socket_.native_handle(), SHUT_WR);
  set_deadline(kLingerTime);
  for (ErrorCode error; !error;) {
    input_.clear();
    error = co_await read_more();
  }
}

asio::awaitable<void> ClientSocket::sleep(std::optional<Duration> span) {
  if (!is_woken_ && is_open()) {
    sleep_.expires_at(span ? asio::steady_timer::clock_type::now() + *span : asio::steady_timer::time_point::max());
    ErrorCode cancelled;
    co_await sleep_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  }
  is_woken_ = false;
}

void ClientSocket::wake() {
  is_woken_ = true;
  sleep_.cancel();
}

// NOLINTNEXTLINE(misc-no-recursion): the callback runs later, from the event loop.
void ClientSocket::watch_for_hangup() {
  is_watching_ = true;
  // NOLINTNEXTLINE(misc-no-recursion)
  socket_.async_wait(asio::socket_base::wait_read, [self = shared_from_this()](ErrorCode error) {
    if (error || !self->is_watching_) return;
    if (self->take_early_input()) return self->watch_for_hangup();
    self->close();
  });
}

bool ClientSocket::take_early_input() {
  const asio::mutable_buffer space = input_.prepare(next_read_size());
  const ssize_t got = ::recv(socket_.native_handle(), space.data(), space.size(), MSG_DONTWAIT);
  if (got < 0) return errno == EAGAIN;
  input_.commit(static_cast<std::size_t>(got));
  return got > 0;
}

void ClientSocket::stop_watching() {
  if (std::exchange(is_watching_, false) && is_open()) socket_.cancel();
}

void ClientSocket::close() {
  ErrorCode ignored;
  std::ignore = socket_.close(ignored);
  clear_deadline();
  wake();
}

}  // namespace dagward::api
