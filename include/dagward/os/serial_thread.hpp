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
  /// Throws `std::system_error` if there is no thread or descriptor to be had.
  SerialThread();
  ~SerialThread() { stop(); }

  /// From any thread.
  void post(Callback job);

  /// Finishes the job in hand and drops the rest.
  void stop();

  /// From a job: between jobs, call back once when `fd` is readable or `deadline` has passed. It replaces the last
  /// such call.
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
