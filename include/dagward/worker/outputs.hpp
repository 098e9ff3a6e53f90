#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/logscan/masker.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

/// Reads the `name=value` lines of `DAGWARD_OUTPUT`. Nothing counts from the first bad line on.
class OutputLines {
 public:
  explicit OutputLines(const Job& job);

  void feed(std::string_view bytes);

  /// The file was overwritten. A checkpoint has taken effect already, so it stays.
  void start_over();

  /// Makes this the problem, unless there is one.
  void refuse(std::string problem);

  /// The task has exited with 0: a last line needs no newline, and `cursor` has its final value.
  void finish_normally();

  [[nodiscard]] const Variables& values() const { return values_; }
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;
  /// Empty while all is well.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void take_line(std::string_view line);
  [[nodiscard]] std::string line_problem(std::string_view line) const;
  [[nodiscard]] std::string move_problem(std::string_view name, std::string_view value) const;

  logscan::Masker masker_;
  bool has_cursor_;
  std::optional<CursorOrder> order_;
  std::string position_;  ///< The cursor, as the last checkpoint left it.
  std::string partial_;
  Variables values_;
  Bytes size_ = 0;
  std::string problem_;
};

/// Follows the output file as the task writes it, with `>>` or with `>`.
class OutputFile {
 public:
  OutputFile(os::Fd file, const Job& job) : file_(std::move(file)), lines_(job) {}

  /// Reads a bounded stretch of what is new, and tells whether there may be more.
  bool read_some();
  void read_all();

  /// Whether the last read found the file over its limit. That is a problem of its lines, and nothing more is read.
  [[nodiscard]] bool is_too_large() const { return is_too_large_; }

  /// Whether the path no longer leads to this file, so that what the task writes there is not seen.
  [[nodiscard]] bool was_replaced() const;

  OutputLines& lines() { return lines_; }

 private:
  os::Fd file_;
  OutputLines lines_;
  Bytes offset_ = 0;
  bool is_too_large_ = false;
  std::string last_read_;  ///< The bytes before `offset_`. If they change, the file was overwritten.
};

}  // namespace dagward::worker
