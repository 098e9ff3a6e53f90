#pragma once

#include <mutex>
#include <vector>

#include "dagward/os/signals.hpp"

namespace dagward::store {

/// Limits how many connections this process has to the server. A connection that was given up still counts until the
/// server has closed its end, because a stuck backend keeps its place on the server. It is safe to call from any
/// thread.
class ConnectionLimit {
 public:
  explicit ConnectionLimit(std::size_t most) : most_(most) {}

  /// Takes a place for a new connection. Returns false if none comes free within a moment, or if `give_up` is raised.
  [[nodiscard]] bool acquire(const os::Wakeup* give_up);
  /// Gives a place back. It comes free once the server has closed `socket`, or at once if there is no socket.
  void release(os::Fd socket);

  /// Frees the places of the connections that the server has closed.
  void collect_closed();
  /// Stops waiting for the server to close connections. A server that has been replaced may never do so.
  void forget_closing();

 private:
  std::size_t most_;
  std::mutex mutex_;
  std::size_t open_ = 0;
  std::vector<os::Fd> closing_;
};

}  // namespace dagward::store
