#pragma once

#include <optional>

#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// A worker's record: what a daemon learns from it when the worker is gone. See `parse_record` for the format.
/// It outlives the worker at once, and the machine once it has been synced. If it is deleted, the next write makes
/// it again.
class RecordFile {
 public:
  explicit RecordFile(os::Path path) : path_(std::move(path)) {}

  /// Before the spawn. If this throws, the task must not start: a later daemon would start it again.
  void begin(const Status& status);

  /// A full disk is no error here, since the worker still has the status itself.
  void update(const Status& status);
  [[nodiscard]] bool is_current() const { return current_; }

  /// Most results are committed within a millisecond, so only what has waited a second is worth a flush.
  [[nodiscard]] std::optional<SteadyTime> sync_due() const { return sync_due_; }
  void sync();
  void cancel_sync() { sync_due_.reset(); }

 private:
  void create(const Status& status);
  bool replace_if_deleted(const Status& status);

  os::Path path_;
  os::Fd file_;
  Bytes first_frame_size_ = 0;
  bool current_ = true;
  std::optional<SteadyTime> sync_due_;
};

}  // namespace dagward::worker
