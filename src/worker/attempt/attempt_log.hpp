#pragma once

#include "dagward/logscan/cause.hpp"
#include "dagward/logscan/error_scanner.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/logscan/masker.hpp"
#include "dagward/logscan/patterns.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// Takes what a task prints from its pipe, masks it, writes it to the log, tries it against the task's patterns, and
/// scans it for errors.
class AttemptLog {
 public:
  /// Throws `std::system_error`.
  explicit AttemptLog(const Job& job);

  [[nodiscard]] const os::Pipe& pipe() const { return pipe_; }
  [[nodiscard]] std::uint64_t pipe_inode() const { return pipe_inode_; }

  /// Reads for some milliseconds at most, so that a flood of output delays neither a timeout nor a cancel.
  void read_some();
  /// Writes the log again if somebody has deleted it. It looks once a second at most.
  void restore_if_deleted(SteadyTime now);
  /// Stops trying the patterns. It is called once the attempt's result is settled.
  void stop_matching() { is_matching_ = false; }
  /// Reads what is still in the pipe, once the task is gone.
  void read_rest();
  /// Ends the log with Dagward's own lines, which are not tried against the patterns and are not part of `tail`.
  void finish(std::string_view own_lines);
  /// Returns the kinds of error that the task has logged. It may be called once, after `read_rest`.
  std::vector<LoggedError> take_errors() { return scanner_.finish(); }

  [[nodiscard]] const logscan::Masker& masker() const { return masker_; }
  [[nodiscard]] const logscan::LogWriter& file() const { return file_; }
  [[nodiscard]] std::string_view tail() const { return tail_.text(); }
  [[nodiscard]] const std::optional<logscan::Match>& match() const { return matcher_.match(); }

 private:
  /// Returns the number of bytes that it has read.
  Bytes read_piece();
  void append(std::string_view masked);

  os::Pipe pipe_;  ///< Both ends stay open, so that a task's exit wakes the worker once, and not twice.
  std::uint64_t pipe_inode_ = 0;
  logscan::Masker masker_;
  logscan::LogWriter file_;
  logscan::Tail tail_;
  logscan::LineMatcher matcher_;
  logscan::ErrorScanner scanner_{masker_};
  bool is_matching_;
  SteadyTime next_deletion_check_;
};

}  // namespace dagward::worker
