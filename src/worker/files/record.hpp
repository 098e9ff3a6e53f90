#pragma once

#include <optional>

#include "dagward/worker/protocol.hpp"

namespace dagward::worker {

/// The file in which a worker keeps its status, so that a daemon can read it after the worker is gone. See
/// `parse_record` for the format. A write survives the worker's death at once, and a power cut after `sync`. If the
/// file is deleted, the next write makes it again.
class WorkerRecordFile {
 public:
  explicit WorkerRecordFile(os::Path path) : path_(std::move(path)) {}

  /// Records a new attempt before its task starts. If this throws, the task must not start, because a later daemon
  /// would find no trace of it and start it again.
  void begin(const Status& status);

  /// Records the latest status. A failed write only makes `is_current` false, since the worker still has the status.
  void update(const Status& status);
  [[nodiscard]] bool is_current() const { return current_; }

  /// Most results are committed within a millisecond, so only what has waited a second is worth a flush.
  [[nodiscard]] std::optional<SteadyTime> sync_due() const { return sync_due_; }
  void sync();
  void cancel_sync() { sync_due_.reset(); }

  /// Returns whether it has made the file again.
  bool replace_if_deleted(const Status& status);

 private:
  void create(const Status& status);

  os::Path path_;
  os::Fd file_;
  Bytes first_frame_size_ = 0;
  bool current_ = true;
  std::optional<SteadyTime> sync_due_;
};

}  // namespace dagward::worker
