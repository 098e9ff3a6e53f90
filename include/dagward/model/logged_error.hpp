#pragma once

#include <cstdint>
#include <string>

namespace dagward {

/// The errors of one kind in an attempt's log.
struct LoggedError {
  std::string kind;        ///< Their wording, without what differs from one to the next.
  std::string line;        ///< The first of them.
  std::string excerpt;     ///< The lines around the first.
  std::int64_t count = 1;  ///< How many there are at least. A flood of errors is only sampled.
  bool is_traceback = false;
  /// Whether programs often get over such an error, as over a timeout, and the log does not say if this one did.
  bool is_transient = false;

  bool operator==(const LoggedError&) const = default;
};

}  // namespace dagward
