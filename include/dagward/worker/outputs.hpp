#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/logscan/masker.hpp"
#include "dagward/worker/job.hpp"

namespace dagward::worker {

inline constexpr std::size_t kMostOutputNames = 1000;

/// Whether these names and values keep to all the limits that `OutputLines` enforces.
bool are_valid_outputs(const Variables& outputs);

/// Parses the `name=value` lines that a task writes to `DAGWARD_OUTPUT`. The first bad line and all after it are
/// ignored, and `problem` says what was wrong.
class OutputLines {
 public:
  explicit OutputLines(const Job& job);

  void feed(std::string_view bytes);

  /// Takes a whole line, which need not come from the file.
  void take_line(std::string_view line);

  /// Starts again after the task has overwritten the file. A checkpoint has taken effect already, so it is kept.
  void start_over();

  /// Records a problem, unless an earlier one is recorded already.
  void refuse(std::string problem);

  /// Call this once the task has exited with 0. It accepts a last line without a newline, and takes `cursor` as final.
  void finish_normally();

  [[nodiscard]] const Variables& values() const { return values_; }
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;
  /// Returns the first problem with the output, or an empty text if there is none.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  [[nodiscard]] std::string line_problem(std::string_view line) const;
  [[nodiscard]] std::string move_problem(std::string_view name, std::string_view value) const;

  logscan::Masker masker_;
  bool has_cursor_;
  std::optional<CursorOrder> order_;
  std::string position_;  ///< The cursor's value after the last checkpoint.
  std::string partial_;
  Variables values_;
  Bytes size_ = 0;
  std::string problem_;
};

/// Follows the output file as the task writes it, with `>>` or with `>`.
class OutputFile {
 public:
  OutputFile(os::Fd file, const Job& job) : file_(std::move(file)), lines_(job) {}

  /// Reads a bounded amount of what is new in the file, and returns whether there may be more.
  bool read_some();
  void read_all();

  /// Whether the last read found the file over its size limit. `lines` then has that as its problem, and no more is
  /// read.
  [[nodiscard]] bool is_too_large() const { return is_too_large_; }

  /// Whether the path no longer leads to this file, so that what the task writes there is not seen.
  [[nodiscard]] bool was_replaced() const;

  OutputLines& lines() { return lines_; }

 private:
  os::Fd file_;
  OutputLines lines_;
  Bytes offset_ = 0;
  bool is_too_large_ = false;
  std::string last_read_;  ///< The bytes just before `offset_`. If they change, the file was overwritten.
};

}  // namespace dagward::worker
