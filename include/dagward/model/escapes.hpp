#pragma once

#include <string_view>

namespace dagward {

/// Drops the rest of a terminal escape sequence whose ESC has been taken.
void skip_escape(std::string_view& text);

}  // namespace dagward
