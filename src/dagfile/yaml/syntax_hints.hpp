#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dagward/dagfile/source.hpp"

namespace dagward::dagfile {

/// Whether the quote that `text` starts with is closed within it.
bool closes_quote(std::string_view text);

/// Reports a YAML syntax error in terms of what the author most likely did. `offset` is where the parser gave up,
/// which can be lines after the cause; `last_good` is where the last value that it accepted starts.
void report_syntax_error(SourceFile& source, std::size_t offset, std::size_t last_good,
                         const std::string& parser_message);

}  // namespace dagward::dagfile
