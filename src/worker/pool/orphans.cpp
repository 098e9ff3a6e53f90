#include "worker/pool/orphans.hpp"

#include "dagward/os/machine.hpp"
#include "worker/attempt/runtimes.hpp"

namespace dagward::worker {

void OrphanRemover::remove(Status status, std::function<void(Status)> waiting, std::function<void(Status)> gone) {
  loop_.post([waiting, status] { waiting(status); });
  without_thread_.push_back({std::move(status), std::move(waiting), std::move(gone)});
  start_threads();
}

// Tasks may have used up the account's processes. The attempt then stays running until a thread can be made.
void OrphanRemover::start_threads() {
  try {
    for (; !without_thread_.empty(); without_thread_.pop_front()) start_thread(without_thread_.front());
  } catch (const std::system_error&) {
    threads_.pop_back();
    retry_timer_.set(os::now().steady + 1s);
  }
}

void OrphanRemover::start_thread(const Orphan& orphan) {
  const auto self = threads_.emplace(threads_.end());
  *self = std::jthread([this, self, status = orphan.status, waiting = orphan.waiting,
                        gone = orphan.gone](const std::stop_token& stop) mutable {
    const auto warn = [&](const std::string& words) {
      status.warning = words;
      if (!stop.stop_requested()) loop_.post([waiting, status] { waiting(status); });
    };
    if (!runtime_for(status).remove(status, stop, warn)) return;
    loop_.post([this, self, gone, status] {
      threads_.erase(self);
      gone(status);
    });
  });
}

}  // namespace dagward::worker
