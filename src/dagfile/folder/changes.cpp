#include "dagfile/folder/changes.hpp"

#include <unistd.h>

#include <array>
#include <deque>

#include "dagward/dagfile/folder.hpp"

namespace dagward::dagfile {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kNameEvents = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR;
constexpr std::uint32_t kContentEvents = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB;
constexpr int kMostSymlinks = 40;

ChangeFeed::Change::Kind kind_of(const inotify_event& event) {
  using enum ChangeFeed::Change::Kind;
  if ((event.mask & IN_MODIFY) != 0) return Writing;
  return (event.mask & (IN_CLOSE_WRITE | IN_DELETE | IN_MOVE)) != 0 ? Done : Touched;
}

}  // namespace

ChangeFeed::ChangeFeed() : fd_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void ChangeFeed::begin_scan() {
  earlier_ = std::exchange(watches_, {});
  has_blind_spots_ = false;
}

void ChangeFeed::end_scan() {
  for (const auto& [watch, watched] : std::exchange(earlier_, {})) {
    if (!watches_.contains(watch)) ::inotify_rm_watch(fd(), watch);
  }
}

ChangeFeed::Watched* ChangeFeed::add_watch(const os::Path& path, std::uint32_t events) {
  const int watch = ::inotify_add_watch(fd(), path.c_str(), events | IN_MASK_ADD | IN_EXCL_UNLINK);
  if (watch >= 0) return &watches_[watch];
  has_blind_spots_ = has_blind_spots_ || errno == ENOSPC || errno == EBADF || errno == ENOMEM;
  return nullptr;
}

void ChangeFeed::watch_folder(const os::Path& folder) {
  if (Watched* watched = add_watch(folder, kNameEvents | kContentEvents)) watched->folder = folder;
}

void ChangeFeed::watch_file(const std::string& path) {
  if (Watched* watched = add_watch(path, kContentEvents)) watched->files.insert(path);
}

ChangeFeed::Links ChangeFeed::watch_route(const os::Path& path, bool to_file) {
  Links links;
  std::deque<os::Path> ahead(path.begin(), path.end());
  os::Path reached;
  for (int symlinks = 0; !ahead.empty() && symlinks < kMostSymlinks;) {
    const os::Path name = std::move(ahead.front());
    ahead.pop_front();
    if (name.empty() || name == "/" || name == "." || name == "..") {
      reached /= name;
      continue;
    }
    const bool is_content = to_file && ahead.empty();
    if (Watched* watched = add_watch(reached, is_content ? kNameEvents | kContentEvents : kNameEvents)) {
      watched->via.emplace(name, is_content ? path : "");
    }
    LinkState link = link_state_of(reached / name);
    const os::Path target = link.target;
    if (target.empty()) {
      reached /= name;
    } else {
      links.emplace(reached / name, std::move(link));
      ahead.insert(ahead.begin(), target.begin(), target.end());
      ++symlinks;
    }
  }
  return links;
}

void ChangeFeed::interpret(const inotify_event& event, std::vector<Change>& changes) const {
  const auto found = watches_.find(event.wd);
  if (found != watches_.end()) {
    for (const std::string& path : found->second.files) changes.push_back({path, kind_of(event), event.wd});
  }
  if (found == watches_.end() || event.len == 0) {
    // The queue overflowed, or something happened to a watched folder or file itself.
    if (found != watches_.end() || (event.mask & IN_Q_OVERFLOW) != 0) changes.emplace_back();
    return;
  }
  const Watched& watched = found->second;
  const std::string name = event.name;
  for (auto [route, end] = watched.via.equal_range(name); route != end; ++route) {
    changes.push_back({route->second, kind_of(event), event.wd});
  }
  if (watched.folder.empty() || (name.starts_with('.') && name != kIgnoreFileName)) return;
  const os::Path path = os::Path(watched.folder) / name;
  const bool arrived = (event.mask & (IN_CREATE | IN_MOVED_TO)) != 0;
  std::error_code gone;
  if ((event.mask & IN_ISDIR) == 0 && (has_yaml_ending(name) || name == kIgnoreFileName || is_marker_file(name))) {
    changes.push_back({path, kind_of(event), event.wd});
  } else if (!is_passed_over(name) && ((event.mask & IN_ISDIR) != 0 || (arrived && fs::is_symlink(path, gone)))) {
    changes.emplace_back();
  }
}

std::vector<ChangeFeed::Change> ChangeFeed::take() {
  std::vector<Change> changes;
  alignas(inotify_event) std::array<char, 16 * kKiB> buffer{};
  for (ssize_t size = 0; (size = ::read(fd(), buffer.data(), buffer.size())) > 0;) {
    for (std::size_t offset = 0; std::cmp_less(offset, size);) {
      const auto& event = *reinterpret_cast<const inotify_event*>(&buffer.at(offset));
      interpret(event, changes);
      offset += sizeof event + event.len;
    }
  }
  return changes;
}

}  // namespace dagward::dagfile
