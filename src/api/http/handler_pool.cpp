#include "api/http/handler_pool.hpp"

#include <algorithm>

#include "dagward/os/machine.hpp"

namespace dagward::api {
namespace {

Response busy_response() {
  return error_response(503,
                        "the daemon is busy with earlier requests, which may be waiting for the database; nothing was "
                        "changed, so try again");
}

}  // namespace

HandlerPool::HandlerPool(Limits limits) : limits_(limits) {
  try {
    while (threads_.size() < limits_.threads) threads_.emplace_back([this] { work(); });
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

void HandlerPool::submit(std::function<Response()> handler, Respond respond) {
  std::unique_lock lock(mutex_);
  if (queue_.size() >= limits_.most_queued) {
    lock.unlock();
    return respond(busy_response());
  }
  queue_.push_back({std::move(handler), std::move(respond), os::now().steady + limits_.longest_queued});
  if (!idle_.empty()) wake_one();
}

void HandlerPool::wake_one() {
  idle_.back()->notify_one();
  idle_.pop_back();
}

void HandlerPool::stop() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  while (!idle_.empty()) wake_one();
}

void HandlerPool::work() {
  std::condition_variable woken;
  std::unique_lock lock(mutex_);
  while (!queue_.empty() || !is_stopping_) {
    if (queue_.empty()) {
      idle_.push_back(&woken);
      woken.wait(lock, [&] { return std::ranges::find(idle_, &woken) == idle_.end(); });
      continue;
    }
    Job job = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    run(std::move(job));
    lock.lock();
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the job is destroyed here, while the mutex is not held.
void HandlerPool::run(Job job) {
  Response response;
  try {
    response = os::now().steady > job.start_by ? busy_response() : job.handler();
  } catch (const std::exception& error) {
    response = error_response(500, error.what());
  }
  job.respond(std::move(response));
}

}  // namespace dagward::api
