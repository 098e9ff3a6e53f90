#include "kubernetes/transport/loop_context.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <csignal>

namespace dagward::kubernetes {

LoopThread::LoopThread() : context_(std::make_unique<Context>()) {
  // The first timer makes Asio's descriptors, so a lack of them is thrown here and not on the loop.
  const asio::steady_timer first(context_->io);
  context_->thread = std::thread([&io = context_->io] {
    // OpenSSL writes to sockets without MSG_NOSIGNAL.
    sigset_t broken_pipe;
    ::sigemptyset(&broken_pipe);
    ::sigaddset(&broken_pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    const auto keep_running = asio::make_work_guard(io);
    io.run();
  });
}

LoopThread::~LoopThread() { stop(); }

void LoopThread::post(os::Callback callback) { asio::post(context_->io, std::move(callback)); }

Handle LoopThread::after(Duration delay, os::Callback callback) {
  struct Alarm {
    asio::steady_timer timer;
    os::Callback callback;
  };
  auto alarm = std::make_shared<Alarm>(asio::steady_timer(context_->io, delay), std::move(callback));
  alarm->timer.async_wait([weak = std::weak_ptr(alarm)](ErrorCode) {
    if (const auto due = weak.lock()) std::exchange(due->callback, nullptr)();
  });
  return Handle::owning(std::move(alarm));
}

void LoopThread::stop() {
  context_->io.stop();
  if (context_->thread.joinable()) context_->thread.join();
}

}  // namespace dagward::kubernetes
