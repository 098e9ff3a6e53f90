#include "daemon/background/background_calls.hpp"

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

/// More than one, so that a call that hangs for good does not block its subject once the cause has been mended.
constexpr int kMostCallsForSubject = 4;
constexpr Duration kThreadRetryInterval = 200ms;
/// A call that does not hang is over by then, and so does not run on while the process exits.
constexpr Duration kExitPatience = 200ms;

}  // namespace

/// Each thread shares the ownership of this, since it may outlive the daemon's objects.
struct BackgroundCalls::Threads : std::enable_shared_from_this<Threads> {
  explicit Threads(os::Loop& owner) : loop(&owner) {}

  /// The caller holds the mutex. Throws `std::system_error`.
  void add() {
    std::thread([self = shared_from_this()] { self->work(); }).detach();
    ++living;
    ++idle;
  }

  void work() {
    std::unique_lock lock(mutex);
    // Of the threads that have nothing to do, one stays.
    while (loop != nullptr && (!queue.empty() || idle == 1)) {
      if (queue.empty()) {
        changed.wait(lock);
        continue;
      }
      auto call = std::move(queue.front());
      queue.pop_front();
      --idle;
      lock.unlock();
      os::Callback rest = call();
      lock.lock();
      ++idle;
      if (loop != nullptr) loop->post(std::move(rest));
    }
    --idle;
    --living;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  os::Loop* loop;  ///< It is null once the daemon is stopping.
  std::deque<std::move_only_function<os::Callback()>> queue;
  std::size_t living = 0;
  std::size_t idle = 0;
};

BackgroundCalls::BackgroundCalls(os::Loop& loop)
    : threads_(std::make_shared<Threads>(loop)), retry_timer_(loop, [this] { add_missing_threads(); }) {
  const std::scoped_lock lock(threads_->mutex);
  threads_->add();
}

BackgroundCalls::~BackgroundCalls() {
  std::unique_lock lock(threads_->mutex);
  threads_->loop = nullptr;
  threads_->changed.notify_all();
  threads_->changed.wait_for(lock, kExitPatience, [&] { return threads_->living == 0; });
}

void BackgroundCalls::enqueue(const std::string& subject, Call call) {
  subjects_[subject].waiting.push_back(std::move(call));
  start_waiting(subject);
}

void BackgroundCalls::start_waiting(const std::string& name) {
  Subject& subject = subjects_.at(name);
  for (; !subject.waiting.empty(); subject.waiting.pop_front()) {
    Call& call = subject.waiting.front();
    if (call.ticket.expired()) continue;
    if (subject.running == kMostCallsForSubject) break;
    ++subject.running;
    const std::scoped_lock lock(threads_->mutex);
    threads_->queue.emplace_back([this, name, work = std::move(call.work)]() mutable -> os::Callback {
      return [this, name, deliver = work()]() mutable {
        --subjects_.at(name).running;
        start_waiting(name);
        deliver();
      };
    });
  }
  if (subject.running == 0) subjects_.erase(name);
  add_missing_threads();
}

void BackgroundCalls::add_missing_threads() {
  const std::scoped_lock lock(threads_->mutex);
  if (threads_->queue.empty()) return;
  threads_->changed.notify_all();
  try {
    while (threads_->idle < threads_->queue.size()) threads_->add();
  } catch (const std::system_error&) {
    retry_timer_.set(os::now().steady + kThreadRetryInterval);
  }
}

}  // namespace dagward::daemon
