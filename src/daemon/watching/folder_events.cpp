#include "daemon/watching/folder_events.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

constexpr std::uint32_t kEvents = IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB |
                                  IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;
/// Each write to a file is an event, and the kernel merges those that gather during this pause.
constexpr Duration kPause = 100ms;

}  // namespace

FolderEvents::FolderId FolderEvents::Subscriber::subscribe(const os::Path& folder) const {
  return ::inotify_add_watch(inotify_->get(), folder.c_str(), kEvents);
}

FolderEvents::FolderEvents(os::Loop& loop, Listener listener)
    : loop_(loop),
      listener_(std::move(listener)),
      inotify_(std::make_shared<const os::Fd>(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC))),
      pause_(loop, [this] { listen(); }) {
  // Without inotify, the folders are still listed every few seconds.
  if (*inotify_) listen();
}

void FolderEvents::unsubscribe(FolderId folder) const { ::inotify_rm_watch(inotify_->get(), folder); }

void FolderEvents::listen() {
  readable_.emplace(loop_, inotify_->get(), [this] { read(); });
}

void FolderEvents::read() {
  std::map<FolderId, std::set<std::string>> changes;
  alignas(inotify_event) std::array<char, 64 * kKiB> buffer{};
  // One read is enough for a turn. If more keeps coming, the kernel's queue overflows, and it says so.
  const ssize_t size = ::read(inotify_->get(), buffer.data(), buffer.size());
  for (std::size_t offset = 0; std::cmp_less(offset, size);) {
    const auto& event = *reinterpret_cast<const inotify_event*>(&buffer.at(offset));
    changes[event.wd].emplace(event.len == 0 ? "" : event.name);
    offset += sizeof event + event.len;
  }
  readable_.reset();
  pause_.set(os::now().steady + kPause);
  listener_(changes);
}

}  // namespace dagward::daemon
