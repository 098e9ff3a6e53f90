#pragma once

// Which errors of a task that has succeeded are worth a look. The rules are stricter than those that find the cause of
// a failure, since there may be nothing wrong at all.

#include <vector>

#include "dagward/logscan/masker.hpp"
#include "dagward/model/logged_error.hpp"

namespace dagward::logscan {

struct Passage {
  std::string_view before;  ///< A few lines, with the line break after the last.
  std::string_view text;
  std::string_view after;  ///< The line break after `text`, and a few lines.
};

struct Finding {
  LoggedError error;     ///< It has no excerpt yet.
  std::size_t line = 0;  ///< The line of the passage that states the error.
};

struct Findings {
  std::vector<Finding> all;  ///< A line may tell of one error, and the stack trace below it of another.
  /// Whether a passage with the same fingerprint could have other findings in another place.
  bool depend_on_place = false;
};

Findings find_errors(const Passage& passage, const Masker& masker);

std::string excerpt_of(const Passage& passage, std::size_t line, const Masker& masker);

}  // namespace dagward::logscan
