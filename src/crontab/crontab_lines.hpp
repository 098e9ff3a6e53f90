#pragma once

// The syntax of one line of a crontab. Each function takes the line without the blanks around it.

#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/units.hpp"

namespace dagward::crontab {

/// Removes the first word and the blanks after it.
std::string_view take_word(std::string_view& text);

struct Assignment {
  std::string name;
  std::string value;
};
/// Nothing if the line is not meant as one.
std::optional<Result<Assignment>> read_assignment(std::string_view line);

/// Removes a nickname or five fields, and gives them with single spaces.
Result<std::string> take_schedule(std::string_view& line);

struct CommandAndInput {
  std::string command;
  std::optional<std::string> input;
};
/// The first `%` that is not escaped ends the command, and each later one ends a line of its input.
CommandAndInput split_at_percent(std::string_view text);

/// Whether a comment ends a stretch that describes no entry: a header, or an entry that is switched off.
bool ends_boilerplate(std::string_view comment);

}  // namespace dagward::crontab
