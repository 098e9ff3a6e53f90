#pragma once

// The syntax of one line of a crontab. Each function takes the line without the blanks around it.

#include <optional>
#include <string>
#include <string_view>

#include "dagward/model/units.hpp"

namespace dagward::crontab {

/// Removes the first word and the blanks after it, and returns the word.
std::string_view take_word(std::string_view& text);

struct Assignment {
  std::string name;
  std::string value;
};
/// Parses `NAME=value`. It returns nothing if the line is not meant as an assignment.
std::optional<Result<Assignment>> read_assignment(std::string_view line);

/// Removes a nickname such as `@daily`, or five cron fields, and returns them separated by single spaces.
Result<std::string> take_schedule(std::string_view& line);

struct CommandAndInput {
  std::string command;
  std::optional<std::string> input;
};
/// The first `%` that is not escaped ends the command, and each later one ends a line of its input.
CommandAndInput split_at_percent(std::string_view text);

/// Whether the comment is a column header or a disabled entry, so that the comments up to it describe no later entry.
bool ends_boilerplate(std::string_view comment);

}  // namespace dagward::crontab
