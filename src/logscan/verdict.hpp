#pragma once

// What one line of a log says about a failure, judged without the lines around it.

#include "logscan/lines.hpp"

namespace dagward::logscan {

/// How much a line tells of why a task failed, from the least to the most.
enum class Weight : std::uint8_t {
  Filler,    ///< It has no content of its own: a stack frame, a separator, or the query that an error quotes.
  Ordinary,  ///< It tells of no trouble.
  Summary,   ///< It says only that something failed: an exit code, a count of errors, "job failed".
  Hint,      ///< It tells of trouble that may be harmless, as most warnings do.
  Vague,     ///< It says what failed but not why, or it is an error that usually follows from another.
  Specific,  ///< It is an error, and says what is wrong.
};

/// What a program says that it does about an error.
enum class Recovery : std::uint8_t { None, Retries, GoesOn };

struct Verdict {
  Weight weight = Weight::Filler;
  Recovery recovery = Recovery::None;
  Level level = Level::None;  ///< The logger's level, or that of a label in the message, as in "psql: error:".
  bool has_reason = false;    ///< Whether it names a well-known reason, such as "Permission denied".
  std::string program;        ///< The name in front of a line that tells of trouble, as in "tar: ...".
};

Verdict judge(const Line& line);

/// Judges a text that is known to be an error, such as the message of an exception.
Verdict judge_error(std::string_view text);

}  // namespace dagward::logscan
