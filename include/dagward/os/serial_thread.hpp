#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "dagward/os/loop.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::os {

/// A thread that runs blocking jobs in order, so that the loop never has to.
class SerialThread {
 public:
  /// Throws `std::system_error` if no thread or descriptor is available.
  SerialThread();
  ~SerialThread() { stop(); }

  /// Queues a job. It is safe to call from any thread.
  void post(Callback job);

  /// Waits for the running job to finish, and drops the queued ones.
  void stop();

  /// Calls back once, between jobs, when `fd` is readable or `deadline` has passed. Only a job may call this, and each
  /// call replaces the one before.
  void watch_while_idle(int fd, std::optional<SteadyTime> deadline, Callback callback);

 private:
  void work();

  std::mutex mutex_;
  std::deque<Callback> jobs_;
  bool stopping_ = false;
  Wakeup wakeup_;
  int watched_ = -1;
  std::optional<SteadyTime> deadline_;
  Callback on_watched_;
  std::thread thread_;
};

}  // namespace dagward::os
