#pragma once

// Reads bash text far enough to tell its commands, comments and variables apart. Nothing is run or expanded, and text
// with a mistake of syntax still gives a result. Every offset is into the text that was given.

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dagward::dagfile {

struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct ShellWord : TextRange {
  /// The word without its quotes. A variable stays as it was written, and a command substitution becomes `$()`.
  std::string text;
  bool is_quoted = false;  ///< Some part of it was in quotes.
};

struct HereDocument {
  TextRange opening;  ///< It reaches from `<<` to the end of the delimiter.
  ShellWord body;
  bool is_closed = false;
};

/// A program with its arguments, wherever it stands: in a pipeline, a loop, a function or a substitution.
struct ShellCommand {
  std::vector<ShellWord> assignments;  ///< The `NAME=value` words before the program.
  std::vector<ShellWord> words;
  std::optional<HereDocument> here_document;  ///< It is set for `<<<` too.
  std::optional<std::string> output_file;     ///< Where `>` or `>>` sends its standard output.
  bool is_output_read = false;                ///< Its output goes into a pipe or a substitution.
  bool is_tested = false;                     ///< It is a condition, or `|| true` follows it.
};

struct VariableUse {
  std::string name;
  std::size_t offset = 0;
  /// Whether the use provides for an unset variable, as `${NAME:-default}`, `${NAME:+text}` and `${NAME:?}` do.
  bool allows_unset = false;
};

struct ShellScript {
  std::deque<ShellCommand> commands;
  std::vector<VariableUse> variables;  ///< The variables that this shell expands, in the order of the text.
  std::vector<TextRange> comments;     ///< In the order of the text.
  bool is_unfinished = false;          ///< Whether the text ends inside quotes or a substitution.
};

ShellScript parse_shell(std::string_view text);

/// The letters, digits and underscores with which the text starts.
std::string_view leading_name(std::string_view text);

/// Whether the word has the form `NAME=value`.
bool is_assignment(std::string_view word);

}  // namespace dagward::dagfile
