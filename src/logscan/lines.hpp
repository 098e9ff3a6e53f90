#pragma once

// A log as lines, with the wrapping that loggers add taken off.

#include <optional>
#include <string>
#include <vector>

namespace dagward::logscan {

enum class Level : std::uint8_t { None, Info, Warning, Error };

struct Line {
  std::string shown;    ///< For an excerpt: as printed, but with no colour, and JSON unpacked.
  std::string text;     ///< For a cause: with no time in front.
  std::string message;  ///< For recognising: with no level or logger either. It keeps its indentation.
  Level level = Level::None;
};

std::string without_colour(std::string text);

/// The last few thousand lines. A JSON record gives its message, and then the lines of any stack trace in it.
std::vector<Line> read_lines(std::string_view log);

}  // namespace dagward::logscan
