#pragma once

#include "dagward/os/loop.hpp"
#include "worker/protocol/channel.hpp"

namespace dagward::worker {

/// A channel on the event loop. What does not fit into the socket is sent once there is room.
class WatchedChannel {
 public:
  /// The callback may destroy this object.
  WatchedChannel(os::Loop& loop, Channel channel, os::Callback on_readable)
      : channel_(std::move(channel)), watch_(loop, channel_.fd(), std::move(on_readable)) {}

  Channel& get() { return channel_; }

  // NOLINTNEXTLINE(misc-no-recursion): the callback runs later, from the event loop.
  void flush() {
    if (is_blocked_) return;
    channel_.flush();
    is_blocked_ = channel_.has_unsent();
    if (!is_blocked_) return;
    watch_.when_writable([this] {
      is_blocked_ = false;
      flush();
    });
  }

 private:
  Channel channel_;
  os::DescriptorWatch watch_;
  bool is_blocked_ = false;
};

}  // namespace dagward::worker
