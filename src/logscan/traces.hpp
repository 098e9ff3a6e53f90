#pragma once

// Exceptions and panics, as each language prints them.

#include "logscan/clues.hpp"

namespace dagward::logscan {

/// Returns the root cause of the stack trace that begins at this line, if one does.
std::optional<Clue> read_trace(Lines lines, std::size_t at);

/// Whether the text is one of the sentences that Python prints between the exceptions of a chain.
bool is_chain_link(std::string_view text);

}  // namespace dagward::logscan
