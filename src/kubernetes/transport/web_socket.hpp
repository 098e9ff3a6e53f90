#pragma once

#include "kubernetes/transport/destination.hpp"
#include "kubernetes/transport/http_message.hpp"
#include "kubernetes/transport/loop_thread.hpp"

namespace dagward::kubernetes {

struct WebSocketPlan {
  std::shared_ptr<const Destination> destination;
  std::string token;
  std::string path;
  std::string protocol;
  Duration connect_patience{};
  Duration answer_patience{};
  /// The server is pinged after half of this, and given up after all of it.
  Duration longest_silence{};

  std::move_only_function<void(const std::string& protocol)> on_open;
  /// The next piece of a message, and whether it is that message's last.
  std::move_only_function<void(std::string_view, bool)> on_piece;
  std::move_only_function<void()> on_sent;
  /// It gets the answer with which the server declined, or why the connection has ended.
  std::move_only_function<void(HttpResult)> on_end;
};

/// A WebSocket with binary messages, on a connection of its own. Destroying it closes that, also from a callback.
class WebSocket {
 public:
  WebSocket(LoopThread& loop, WebSocketPlan plan);
  ~WebSocket();
  WebSocket(const WebSocket&) = delete;
  WebSocket& operator=(const WebSocket&) = delete;

  /// It may be called after `on_open`, and then after each `on_sent`.
  void send(std::string message);

 private:
  class Session;
  std::shared_ptr<Session> session_;
};

}  // namespace dagward::kubernetes
