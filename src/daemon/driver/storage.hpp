#pragma once

#include <functional>
#include <string>

#include "dagward/model/records.hpp"

namespace dagward::daemon {

/// Where the driver's decisions go. It is called, and calls back, on the loop.
class Storage {
 public:
  struct Listener {
    /// At the start, and after each loss. `landed` settles the commit that was in flight then, if any.
    std::function<void(Snapshot snapshot, bool landed)> opened;
    std::function<void()> committed;
    /// Also before the first `opened`, and again whenever the reason changes. Until `opened`, there must be no commit.
    std::function<void(const std::string& reason)> lost;
    /// The storage makes no progress, and may yet go on. A commit waits for that, and it is not said when it is over.
    std::function<void(const std::string& reason)> stalled;
  };

  virtual ~Storage() = default;

  virtual void open(Listener listener) = 0;
  /// One at a time. Either `committed` or `lost` follows.
  virtual void commit(Changes changes) = 0;
};

}  // namespace dagward::daemon
