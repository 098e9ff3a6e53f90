#include "dagward/os/serial_thread.hpp"

#include <poll.h>

#include <array>

#include "dagward/os/machine.hpp"

namespace dagward::os {

SerialThread::SerialThread() : thread_([this] { work(); }) {}

void SerialThread::post(Callback job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  wakeup_.raise();
}

void SerialThread::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wakeup_.raise();
  if (thread_.joinable()) thread_.join();
}

void SerialThread::watch_while_idle(int fd, std::optional<SteadyTime> deadline, Callback callback) {
  watched_ = fd;
  deadline_ = deadline;
  on_watched_ = std::move(callback);
}

void SerialThread::work() {
  while (true) {
    Callback job;
    {
      const std::scoped_lock lock(mutex_);
      if (stopping_) return;
      if (!jobs_.empty()) {
        job = std::move(jobs_.front());
        jobs_.pop_front();
      }
    }
    if (!job) {
      std::array<pollfd, 2> waits{{{wakeup_.fd(), POLLIN, 0}, {watched_, POLLIN, 0}}};
      ::poll(waits.data(), waits.size(), poll_timeout(deadline_));
      wakeup_.clear();
      if (waits[1].revents == 0 && (!deadline_ || now().steady < *deadline_)) continue;
      watched_ = -1;
      deadline_.reset();
      job = std::move(on_watched_);
    }
    job();
  }
}

}  // namespace dagward::os
