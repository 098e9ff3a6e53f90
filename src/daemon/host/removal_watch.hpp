#pragma once

#include <optional>
#include <vector>

#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// Calls back on the loop when a file in one of the watched folders has been removed or renamed.
class FileRemovalWatch {
 public:
  /// If the kernel refuses an inotify instance, that is logged, and `removed` is never called.
  FileRemovalWatch(os::Loop& loop, std::function<void()> removed);

  /// Watches one more folder. It does nothing if the folder is watched already or does not exist.
  void add(const os::Path& folder) const;

 private:
  os::Fd events_;
  std::optional<os::DescriptorWatch> watch_;
};

}  // namespace dagward::daemon
