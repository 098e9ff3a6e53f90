#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// Passes on what the kernel says of the watched folders, a few times a second at most. It lives on the loop.
class FolderEvents {
 public:
  /// The kernel's number for a folder. Two subscriptions to one folder get the same.
  using FolderId = int;
  static constexpr FolderId kNoFolder = -1;

  /// For each folder, the names in it that have changed. An empty name says that any may have, and `kNoFolder` that
  /// this holds for every folder.
  using Listener = std::function<void(const std::map<FolderId, std::set<std::string>>&)>;

  /// It looks up a path, which may block, so it is for other threads. It may outlive the `FolderEvents`.
  class Subscriber {
   public:
    explicit Subscriber(std::shared_ptr<const os::Fd> inotify) : inotify_(std::move(inotify)) {}
    /// Returns `kNoFolder` if the kernel refuses. Repeating the call does no harm.
    [[nodiscard]] FolderId subscribe(const os::Path& folder) const;

   private:
    std::shared_ptr<const os::Fd> inotify_;
  };

  FolderEvents(os::Loop& loop, Listener listener);

  [[nodiscard]] Subscriber subscriber() const { return Subscriber(inotify_); }
  void unsubscribe(FolderId folder) const;

 private:
  void listen();
  void read();

  os::Loop& loop_;
  Listener listener_;
  std::shared_ptr<const os::Fd> inotify_;
  os::Timer<SteadyTime> pause_;
  std::optional<os::DescriptorWatch> readable_;
};

}  // namespace dagward::daemon
