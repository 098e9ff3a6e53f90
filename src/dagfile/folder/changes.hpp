#pragma once

#include <sys/inotify.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dagward/os/file.hpp"

namespace dagward::dagfile {

/// Tells which DAG files the kernel has seen change. Watches are renewed by each scan.
class ChangeFeed {
 public:
  struct Change {
    enum class Kind : std::uint8_t { Writing, Done, Touched };

    std::string path;  ///< Of a DAG file; empty if anything may have changed.
    Kind kind = Kind::Touched;
  };

  ChangeFeed();

  [[nodiscard]] int fd() const { return fd_.get(); }

  /// Watches that are not added again before `end_scan` are dropped there.
  void begin_scan();
  void watch_folder(const os::Path& folder);
  /// Watches each name on the way to `path`, through every symlink, so that a swap of any of them is seen.
  void watch_route(const os::Path& path);
  /// For a file that can be written without passing through its folder, such as one that is mounted there.
  void watch_file(const std::string& path);
  void end_scan();

  /// Whether the kernel refused a watch in the last scan, so that changes may go unseen.
  [[nodiscard]] bool has_blind_spots() const { return has_blind_spots_; }

  std::vector<Change> take();

 private:
  struct Watched {
    std::string folder;                           ///< Set if DAG files are listed in it.
    std::set<std::string> files;                  ///< If it is a DAG file, its paths.
    std::multimap<std::string, std::string> via;  ///< For a name in it, each path whose route has that name.
  };

  Watched* add_watch(const os::Path& path, std::uint32_t events);
  void interpret(const inotify_event& event, std::vector<Change>& changes) const;

  os::Fd fd_;
  std::map<int, Watched> watches_;
  std::map<int, Watched> earlier_;
  bool has_blind_spots_ = false;
};

}  // namespace dagward::dagfile
