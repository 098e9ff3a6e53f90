#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "dagward/os/file.hpp"

namespace dagward::os {

using Callback = std::move_only_function<void()>;

/// The daemon's event loop. It hides Asio, which is slow to compile. Only `post` may be called from another thread.
class Loop {
 public:
  Loop();
  ~Loop();

  void run();
  void stop();
  void post(Callback callback);

 private:
  friend class DescriptorWatch;
  struct Context;
  std::unique_ptr<Context> context_;
};

/// Calls back on the loop whenever a descriptor is readable. It does not own the descriptor, and must be destroyed
/// before that is closed. The callback may destroy it.
class DescriptorWatch {
 public:
  DescriptorWatch(Loop& loop, int fd, Callback on_readable);
  ~DescriptorWatch();
  DescriptorWatch(const DescriptorWatch&) = delete;
  DescriptorWatch& operator=(const DescriptorWatch&) = delete;

  /// Calls back once, when the descriptor is next writable.
  void when_writable(Callback on_writable);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls back on the loop at a time on the wall clock (`Time`) or on the monotonic clock (`SteadyTime`). A timer on the
/// wall clock also calls back when that clock is set.
template <class Moment>
class Timer {
 public:
  Timer(Loop& loop, Callback on_due);

  /// Sets the time, in place of any earlier one. Passing no time stops the timer.
  void set(std::optional<Moment> due);
  [[nodiscard]] bool is_set() const { return due_.has_value(); }

 private:
  Fd fd_;
  std::optional<Moment> due_;
  Callback on_due_;
  DescriptorWatch watch_;
};

}  // namespace dagward::os
