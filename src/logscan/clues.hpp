#pragma once

// A clue is a line, or a few lines that belong together, that could be the cause of a failure.

#include <optional>
#include <span>

#include "logscan/verdict.hpp"

namespace dagward::logscan {

inline constexpr std::size_t kLongestCause = 500;

struct JudgedLine : Line {
  Verdict verdict;
};

using Lines = std::span<const JudgedLine>;

enum class Form : std::uint8_t {
  Message,
  Exception,  ///< The program may have caught it and gone on.
  Crash,      ///< It is known to have ended a thread or a process.
};

struct Clue {
  std::size_t line = 0;  ///< The line that states the cause.
  std::size_t last = 0;  ///< The last line that belongs to the clue, such as the end of a stack trace.
  std::string text;
  Verdict verdict;
  Form form = Form::Message;
};

/// Returns the message of a line, or an empty text if the log ends before it.
std::string_view message_at(Lines lines, std::size_t at);

/// Adds a further line of the log to a clue's text.
void append_line(Clue& clue, std::string_view text);

/// If the clue is only a heading, adds the lines below it that say what is wrong.
void add_details(Clue& clue, Lines lines);

/// Returns the clue that begins at this line, if the line tells of trouble.
std::optional<Clue> read_message(Lines lines, std::size_t at);

}  // namespace dagward::logscan
