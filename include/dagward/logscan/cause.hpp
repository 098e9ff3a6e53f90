#pragma once

#include <string>
#include <string_view>

namespace dagward::logscan {

/// The end of a stream, in bounded memory.
class Tail {
 public:
  void append(std::string_view bytes);
  [[nodiscard]] std::string_view text() const;

 private:
  std::string bytes_;
};

struct Cause {
  std::string line;       ///< Empty if no line says anything.
  bool is_error = false;  ///< It reads like one, and is not merely the last line.
  std::string excerpt;    ///< The lines around it.
};

/// The line of a log that best says what went wrong. For an exception that is the root of the last chain: not the
/// wrapper that was thrown last, and not an earlier error that was handled.
Cause find_cause(std::string_view log);

/// The lines around the first that has this text, or else the last ones.
std::string excerpt_around(std::string_view log, std::string_view text);

}  // namespace dagward::logscan
