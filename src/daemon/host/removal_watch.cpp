#include "daemon/host/removal_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "daemon/host/log.hpp"

namespace dagward::daemon {

FileRemovalWatch::FileRemovalWatch(os::Loop& loop, std::function<void()> removed)
    : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!events_) {
    log::warning("cannot watch the home for sockets that are removed: " + os::error_text(errno));
    return;
  }
  watch_.emplace(loop, events_.get(), [this, removed = std::move(removed)] {
    std::array<char, 4 * kKiB> discarded{};
    while (::read(events_.get(), discarded.data(), discarded.size()) > 0) {
    }
    removed();
  });
}

void FileRemovalWatch::add(const os::Path& folder) const {
  ::inotify_add_watch(events_.get(), folder.c_str(), IN_DELETE | IN_MOVED_FROM);
}

}  // namespace dagward::daemon
