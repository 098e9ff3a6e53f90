#pragma once

// What in a log could be the cause of a failure, as each language and tool prints it.

#include <span>

#include "logscan/lines.hpp"

namespace dagward::logscan {

/// How surely a clue is a cause and not an echo of one, from the least on.
enum class Weight : std::uint8_t {
  Wrapper,  ///< It says only that something else failed.
  Hint,     ///< An ordinary line with a word like "cannot".
  Logged,   ///< A line at the level of an error.
  Fault,    ///< An exception, a panic, or a tool's own error.
};

struct Clue {
  std::size_t line = 0;  ///< Where the cause stands.
  std::size_t last = 0;  ///< Where what belongs to it ends.
  std::string text;
  Weight weight = Weight::Hint;
};

/// The clue that begins at this line, if any.
std::optional<Clue> read_clue(std::span<const Line> lines, std::size_t at);

/// Whether it is one of Python's sentences between the exceptions of a chain.
bool is_chain_link(std::string_view text);

/// Whether the line has something to say, and is no frame, rule or footer.
bool says_something(const Line& line);

/// Whether the line tells that the program has got over what came before.
bool tells_of_recovery(const Line& line);

}  // namespace dagward::logscan
