#include "orphans.hpp"

#include "keeper.hpp"

namespace dagward::worker {

void Orphans::remove(Status status, std::function<void(Status)> waiting, std::function<void(Status)> gone) {
  loop_.post([waiting, status] { waiting(status); });
  const auto self = threads_.emplace(threads_.end());
  *self = std::jthread([this, self, status = std::move(status), waiting = std::move(waiting),
                        gone = std::move(gone)](const std::stop_token& stop) mutable {
    const auto warn = [&](const std::string& words) {
      status.warning = words;
      if (!stop.stop_requested()) loop_.post([waiting, status] { waiting(status); });
    };
    const ContainerHandle handle = status.container.value_or(ContainerHandle{});
    if (!clear_away(*container_of(handle), handle, stop, warn)) return;
    loop_.post([this, self, gone, status] {
      threads_.erase(self);
      gone(status);
    });
  });
}

}  // namespace dagward::worker
