#pragma once

#include <functional>
#include <string>

#include "dagward/model/records.hpp"

namespace dagward::daemon {

/// Where the driver's decisions go. It is called, and calls back, on the loop.
class Storage {
 public:
  struct Listener {
    /// It is called at the start, and after each loss. `landed` says whether a commit that was in flight was stored.
    std::function<void(Snapshot snapshot, bool landed)> opened;
    /// No crash can lose the commit in flight any more, although it is not complete. Only a commit with
    /// `Haste::StartsTasks` may get this call.
    std::function<void()> durable;
    std::function<void()> committed;
    /// The storage is away, and takes no commit until `opened`. This may also be called before the first `opened`, and
    /// is called again whenever the reason changes.
    std::function<void(const std::string& reason)> lost;
    /// It is called when the storage is stuck but not lost. Recovery has no callback of its own: the driver learns of
    /// it from the next `committed`.
    std::function<void(const std::string& reason)> stalled;
  };

  enum class Haste : std::uint8_t {
    None,
    StartsTasks  ///< Tasks wait for the commit while cores are idle, so it may spend more work to be durable sooner.
  };

  virtual ~Storage() = default;

  virtual void open(Listener listener) = 0;
  /// There is one commit at a time. Either `committed` or `lost` follows.
  virtual void commit(Changes changes, Haste haste) = 0;
};

}  // namespace dagward::daemon
