#pragma once

#include <optional>
#include <string>

#include "dagward/logscan/log_file.hpp"

namespace dagward::worker {

/// The copy in the home of a log that a pod keeps. All that it knows is in its files, so any daemon can go on with it.
class LogCopy {
 public:
  LogCopy(os::Path path, Bytes cap) : path_(std::move(path)), cap_(cap) {}

  /// Opens the copy, and returns the offset from which the pod is to send. Throws `std::system_error`.
  Bytes resume();
  /// Removes what has the log's name, as may happen after a database was restored.
  void discard();

  /// After an error, the copy must be resumed. The pod still has what the home's disk refuses, so that is an error at
  /// first. If the disk goes on refusing, the bytes are left out as on the machine, so that the attempt can end.
  Result<void> write(const logscan::LogChunk& chunk, SteadyTime now);
  /// Ends the copy, which is whole.
  void close();

  /// The offset up to which the log has been received.
  [[nodiscard]] Bytes size() const { return writer_ ? writer_->size() : logscan::log_end(path_); }
  /// Why some of the log was left out, or an empty text.
  [[nodiscard]] std::string failure() const { return writer_ ? writer_->failure() : ""; }
  /// Returns the end of what the home has. Throws `std::system_error`.
  [[nodiscard]] std::string tail() const;

 private:
  os::Path path_;
  Bytes cap_;
  std::optional<logscan::LogWriter> writer_;
  std::optional<SteadyTime> failing_since_;
};

}  // namespace dagward::worker
