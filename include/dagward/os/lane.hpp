#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "dagward/os/loop.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::os {

/// A thread that runs blocking jobs in order, so that the loop never has to.
class Lane {
 public:
  Lane();
  ~Lane() { stop(); }

  /// From any thread.
  void post(Callback job);

  /// Finishes the job in hand and drops the rest.
  void stop();

  /// From a job: between jobs, call back once when `fd` is readable. An `fd` of -1 ends the watch.
  void watch_while_idle(int fd, Callback on_readable);

 private:
  void work();

  std::mutex mutex_;
  std::deque<Callback> jobs_;
  bool stopping_ = false;
  Wakeup wakeup_;
  int watched_ = -1;
  Callback on_readable_;
  std::thread thread_;
};

}  // namespace dagward::os
