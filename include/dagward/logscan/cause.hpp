#pragma once

#include <string>
#include <string_view>

namespace dagward::logscan {

/// Keeps the last bytes of a stream, in bounded memory.
class Tail {
 public:
  void append(std::string_view bytes);
  [[nodiscard]] std::string_view text() const;

 private:
  std::string bytes_;
};

struct Cause {
  std::string line;       ///< It is empty if the log has no line with any content.
  bool is_error = false;  ///< Whether the line reads like an error, and is not merely the last one.
  std::string excerpt;    ///< The lines around `line`.
  /// Whether the task printed many ordinary lines after the error, and did not mention a failure again.
  bool is_far_from_end = false;
};

/// Finds the line of a log that best says what went wrong. For an exception, that is the root cause in the last chain
/// of exceptions, rather than the wrapper that was thrown last or an earlier error that was handled. Of
/// several errors in a row, it is the first that gives a reason. Only as much of the log as a `Tail` keeps is read.
Cause find_cause(std::string_view log);

/// Returns the lines around the first line that holds `text`, or the log's last lines if none does.
std::string excerpt_around(std::string_view log, std::string_view text);

}  // namespace dagward::logscan
