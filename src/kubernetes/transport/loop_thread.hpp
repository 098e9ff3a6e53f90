#pragma once

#include <memory>

#include "dagward/model/time.hpp"
#include "kubernetes/transport/handle.hpp"

namespace dagward::kubernetes {

/// The module's one thread and its event loop. Whatever uses the loop is called and destroyed on that thread, or after
/// `stop`, and is destroyed before this is.
class LoopThread {
 public:
  /// Throws `std::system_error` if no thread or descriptor is available.
  LoopThread();
  ~LoopThread();

  /// Queues a callback. It is safe to call from any thread.
  void post(os::Callback callback);

  /// Calls back once, when `delay` has passed on the monotonic clock. A timer takes no descriptor.
  Handle after(Duration delay, os::Callback callback);

  /// Waits for the running callback to finish, and calls no other. Only another thread may call it.
  void stop();

  /// It is defined in loop_context.hpp, which only the sockets include.
  struct Context;
  Context& context() { return *context_; }

 private:
  std::unique_ptr<Context> context_;
};

}  // namespace dagward::kubernetes
