#pragma once

// What in a log could be the cause of a failure, as each language and tool prints it.

#include <span>

#include "logscan/lines.hpp"

namespace dagward::logscan {

/// How likely a clue is to be the cause of a failure rather than a consequence, from the least likely to the most.
enum class Weight : std::uint8_t {
  Wrapper,  ///< It says only that something else failed.
  Hint,     ///< An ordinary line with a word like "cannot".
  Logged,   ///< A line at the level of an error.
  Fault,    ///< An exception, a panic, or a tool's own error.
};

struct CandidateCause {
  std::size_t line = 0;  ///< The line that states the cause.
  std::size_t last = 0;  ///< The last line that belongs to the clue, such as the end of a stack trace.
  std::string text;
  Weight weight = Weight::Hint;
};

/// The clue that begins at this line, if any.
std::optional<CandidateCause> read_clue(std::span<const Line> lines, std::size_t at);

/// Whether the text is one of the sentences that Python prints between the exceptions of a chain.
bool is_chain_link(std::string_view text);

/// Whether the line has content of its own, unlike a stack frame, a separator or a footer.
bool has_content(const Line& line);

/// Whether the line says that the program has recovered from an earlier error.
bool tells_of_recovery(const Line& line);

}  // namespace dagward::logscan
