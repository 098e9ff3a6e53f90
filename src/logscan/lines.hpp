#pragma once

// A log as lines, with the wrapping that loggers add taken off.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace dagward::logscan {

enum class Level : std::uint8_t { None, Info, Warning, Error };

struct Line {
  std::string shown;    ///< The line as an excerpt shows it: without colour, and with JSON unpacked.
  std::string text;     ///< The line as a cause quotes it: also without a leading time.
  std::string message;  ///< The line as it is matched: also without a level or a logger, but with its indentation.
  Level level = Level::None;
};

bool has(std::string_view text, const re2::RE2& pattern);

/// Returns how many spaces and tabs the text begins with.
std::size_t indentation(std::string_view text);

std::string without_colour(std::string text);

/// Returns the last few thousand lines of the log. A JSON record gives its message, and then the lines of any stack
/// trace in it.
std::vector<Line> read_lines(std::string_view log);

}  // namespace dagward::logscan
