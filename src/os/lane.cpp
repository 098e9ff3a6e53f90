#include "dagward/os/lane.hpp"

#include <poll.h>

#include <array>

namespace dagward::os {

Lane::Lane() : thread_([this] { work(); }) {}

void Lane::post(Callback job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  wakeup_.raise();
}

void Lane::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wakeup_.raise();
  if (thread_.joinable()) thread_.join();
}

void Lane::watch_while_idle(int fd, Callback on_readable) {
  watched_ = fd;
  on_readable_ = std::move(on_readable);
}

void Lane::work() {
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
      ::poll(waits.data(), waits.size(), -1);
      wakeup_.clear();
      if (waits[1].revents == 0) continue;
      watched_ = -1;
      job = std::move(on_readable_);
    }
    job();
  }
}

}  // namespace dagward::os
