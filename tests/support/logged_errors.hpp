#pragma once

#include "dagward/logscan/error_scanner.hpp"

namespace dagward::test {

/// Returns what a worker finds in this log, if it reads the log in pieces of this size.
inline std::vector<LoggedError> errors_in(std::string_view log, const std::vector<std::string>& secrets = {},
                                          std::size_t piece = 65'536) {
  logscan::Masker masker(secrets);
  logscan::ErrorScanner scanner(masker);
  for (std::size_t at = 0; at < log.size(); at += piece) scanner.feed(masker.feed(log.substr(at, piece)));
  scanner.feed(masker.finish());
  return scanner.finish();
}

inline std::string traceback(const std::string& exception, const std::string& function = "load") {
  return "Traceback (most recent call last):\n  File \"job.py\", line 7, in " + function + "\n    raise_error(row)\n" +
         exception + "\n";
}

}  // namespace dagward::test
