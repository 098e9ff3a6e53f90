#include "dagward/os/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <sys/timerfd.h>
#include <unistd.h>

namespace dagward::os {

namespace asio = boost::asio;

struct Loop::Context {
  asio::io_context io{1};
};

Loop::Loop() : context_(std::make_unique<Context>()) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto keep_running = asio::make_work_guard(context_->io);
  context_->io.run();
}

void Loop::stop() { context_->io.stop(); }

void Loop::post(Callback callback) { asio::post(context_->io, std::move(callback)); }

struct DescriptorWatch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& io, int fd, Callback callback) : descriptor(io, fd), on_readable(std::move(callback)) {}

  void await_readable() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read, [self = shared_from_this()](auto) {
      if (self->descriptor.is_open()) self->on_readable();
      if (self->descriptor.is_open()) self->await_readable();
    });
  }

  asio::posix::stream_descriptor descriptor;
  Callback on_readable;
};

DescriptorWatch::DescriptorWatch(Loop& loop, int fd, Callback on_readable)
    : state_(std::make_shared<State>(loop.context_->io, fd, std::move(on_readable))) {
  state_->await_readable();
}

DescriptorWatch::~DescriptorWatch() { state_->descriptor.release(); }

void DescriptorWatch::when_writable(Callback on_writable) {
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_write,
                                [state = state_, on_writable = std::move(on_writable)](auto) mutable {
                                  if (state->descriptor.is_open()) on_writable();
                                });
}

template <class Moment>
Timer<Moment>::Timer(Loop& loop, Callback on_due)
    : fd_(checked(
          ::timerfd_create(std::is_same_v<Moment, Time> ? CLOCK_REALTIME : CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
          "cannot make a timer")),
      on_due_(std::move(on_due)),
      watch_(loop, fd_.get(), [this] {
        std::uint64_t expirations = 0;
        if (::read(fd_.get(), &expirations, sizeof expirations) < 0 && errno == EAGAIN) return;
        due_.reset();
        on_due_();
      }) {}

template <class Moment>
void Timer<Moment>::set(std::optional<Moment> due) {
  if (std::exchange(due_, due) == due) return;
  itimerspec setting{};
  if (due) {
    // A time of zero would stop the timer.
    const Duration since_epoch = std::max<Duration>(due->time_since_epoch(), 1us);
    setting.it_value = {.tv_sec = since_epoch / 1s, .tv_nsec = since_epoch % 1s / 1ns};
  }
  // ECANCELED only tells of an earlier step of the clock; the timer is set all the same.
  if (::timerfd_settime(fd_.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &setting, nullptr) < 0 &&
      errno != ECANCELED) {
    throw_errno("cannot set a timer");
  }
}

template class Timer<Time>;
template class Timer<SteadyTime>;

}  // namespace dagward::os
