#pragma once

#include <optional>
#include <vector>

#include "dagward/os/loop.hpp"

namespace dagward::daemon {

/// Calls back on the loop when a file in one of some folders has been removed or renamed.
class RemovalWatch {
 public:
  /// If the kernel has no watch to spare, that is logged, and nothing is ever called.
  RemovalWatch(os::Loop& loop, std::function<void()> removed);

  /// A folder that is watched already, or does not exist, is passed over.
  void add(const os::Path& folder) const;

 private:
  os::Fd events_;
  std::optional<os::Watch> watch_;
};

}  // namespace dagward::daemon
