#pragma once

#include <functional>
#include <list>
#include <thread>

#include "dagward/os/loop.hpp"
#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// Removes the containers of dead workers, each on a thread, so that an engine that is away holds up no other task.
/// It lives on the loop. Destroying it leaves the rest to the next daemon.
class OrphanRemover {
 public:
  explicit OrphanRemover(os::Loop& loop) : loop_(loop) {}

  /// Calls `waiting` on the loop with the status and each warning, and last `gone`.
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
