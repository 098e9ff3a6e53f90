#pragma once

#include <functional>
#include <list>
#include <thread>

#include "dagward/os/loop.hpp"
#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// Removes the tasks that have outlived their workers, such as containers. Each removal has a thread, so that an
/// unreachable engine holds up no other task. It is used on the loop. Destroying it leaves the rest to the next daemon.
class OrphanRemover {
 public:
  explicit OrphanRemover(os::Loop& loop) : loop_(loop) {}

  /// Calls `waiting` at first and with each new warning, and `gone` once the task is proved gone. Both run on the loop.
  void remove(Status status, std::function<void(Status)> waiting, std::function<void(Status)> gone);

 private:
  struct Orphan {
    Status status;
    std::function<void(Status)> waiting;
    std::function<void(Status)> gone;
  };

  void start_threads();
  void start_thread(const Orphan& orphan);

  os::Loop& loop_;
  std::list<Orphan> without_thread_;
  os::Timer<SteadyTime> retry_timer_{loop_, [this] { start_threads(); }};
  std::list<std::jthread> threads_;
};

}  // namespace dagward::worker
