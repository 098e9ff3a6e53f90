#pragma once

#include <sys/inotify.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dagfile/folder/stamp.hpp"
#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Reports which DAG files the kernel has seen change. Each scan of the folder must add its watches anew.
class ChangeFeed {
 public:
  struct Change {
    enum class Kind : std::uint8_t { Writing, Done, Touched };

    std::string path;  ///< The file's path, or empty if anything may have changed.
    Kind kind = Kind::Touched;
    int watch = -1;  ///< The watch that saw it.
  };

  /// Symlinks by their paths.
  using Links = std::map<std::string, LinkState>;

  ChangeFeed();

  [[nodiscard]] int fd() const { return fd_.get(); }

  /// Watches that are not added again before `end_scan` are dropped there.
  void begin_scan();
  void watch_folder(const os::Path& folder);
  /// Watches each name on the way to `path`, through every symlink, so that a swap of any of them is seen. If
  /// `to_file` is set, the changes to what the path leads to are reported under that path. It returns the symlinks.
  Links watch_route(const os::Path& path, bool to_file);
  /// Watches a file that can change without its folder being notified, such as a file that is mounted there.
  void watch_file(const std::string& path);
  void end_scan();

  /// Whether the kernel refused a watch in the last scan, so that changes may go unseen.
  [[nodiscard]] bool has_blind_spots() const { return has_blind_spots_; }

  /// Whether the last scan has kept this watch. If not, what it saw happened where the paths no longer lead.
  [[nodiscard]] bool is_current(int watch) const { return watches_.contains(watch); }

  std::vector<Change> take();

 private:
  struct Watched {
    std::string folder;           ///< The folder's path, if DAG files are listed in it.
    std::set<std::string> files;  ///< The paths of the watched file, if it is a DAG file.
    /// For each name in the folder, the watched paths that lead through that name.
    std::multimap<std::string, std::string> via;
  };

  Watched* add_watch(const os::Path& path, std::uint32_t events);
  void interpret(const inotify_event& event, std::vector<Change>& changes) const;

  os::Fd fd_;
  std::map<int, Watched> watches_;
  std::map<int, Watched> earlier_;
  bool has_blind_spots_ = false;
};

}  // namespace dagward::dagfile
