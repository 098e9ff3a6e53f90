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

/// The line of a failed attempt's log that best says what went wrong; empty if none says anything.
std::string find_cause(std::string_view log);

}  // namespace dagward::logscan
