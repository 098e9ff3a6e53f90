#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/os/file.hpp"

namespace dagward::worker {

/// One end of a socket that carries frames, as between the daemon and a worker. It never blocks, so that neither side
/// hangs when the other is stopped.
class Channel {
 public:
  explicit Channel(os::Fd socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }

  void queue(std::string_view frame) { outgoing_.append(frame); }
  void flush();
  [[nodiscard]] bool has_unsent() const { return !outgoing_.empty(); }

  /// Reads what has arrived. Returns false once the other end has closed.
  bool receive();

  /// Returns the next whole message, if one has arrived. `take` is a function such as `take_order`.
  auto next(auto take) {
    std::string_view rest = incoming_;
    auto message = take(rest);
    incoming_.erase(0, incoming_.size() - rest.size());
    if (incoming_.empty()) incoming_.shrink_to_fit();
    return message;
  }

 private:
  os::Fd socket_;
  std::string incoming_;
  std::string outgoing_;
};

/// Takes a connection that waits at the listener, if there is one.
std::optional<Channel> accept_channel(int listener);

}  // namespace dagward::worker
