#pragma once

#include <span>

#include "kubernetes/transport/destination.hpp"
#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

/// A TLS connection to an API server. One read and one write may be under way at once. Destroying it closes the
/// connection, and calls neither back.
///
/// OpenSSL works on the socket itself here, because Asio's own TLS stream holds 68 KiB of buffers even while it idles.
class TlsSocket {
 public:
  using OnConnected = std::move_only_function<void(Result<std::unique_ptr<TlsSocket>>)>;
  /// It gets the number of bytes, which is never 0. The end of the connection is an error.
  using OnMoved = std::move_only_function<void(Result<std::size_t>)>;

  /// Connects, through the proxy if there is one, and verifies the server.
  static Handle connect(LoopThread& loop, std::shared_ptr<const Destination> destination, Duration patience,
                        OnConnected on_connected);

  void read_some(std::span<char> buffer, OnMoved on_read);
  void write(std::string bytes, OnMoved on_written);

  /// Whether the connection is open, and the server has sent nothing that is unread.
  [[nodiscard]] bool is_quiet() const;
  /// When the server last sent something, or made room for a write that had to wait.
  [[nodiscard]] SteadyTime heard_at() const;

 private:
  struct State;
  class Connector;

  explicit TlsSocket(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace dagward::kubernetes
