#pragma once

// What the words of one command mean to well-known programs: which words are options, which program a wrapper such as
// `sudo` goes on to start, and which words are code. Every index is into the words that were given.

#include <span>
#include <string_view>
#include <vector>

namespace dagward::dagfile {

using CommandWords = std::span<const std::string_view>;

/// Whether the name is one of the words of `list`, which has spaces between them.
bool is_listed(std::string_view name, std::string_view list);

/// Returns a program's name without its folder and version: `python` for `/usr/bin/python3.11`.
std::string_view program_name(std::string_view word);

bool is_shell(std::string_view name);

struct OptionSyntax {
  std::string_view letters;       ///< The short options that take a value.
  std::string_view names;         ///< The long options that take a value.
  std::string_view plain_names;   ///< If this is given, every long option but these takes a value.
  bool follows_operands = false;  ///< Options may also come after the first operand.
};

struct Option {
  std::string_view name;  ///< One letter, or a long option with its dashes.
  std::string_view value;
  std::size_t index = 0;  ///< The index of the word that holds the value, or else of the option's own word.
};

struct Options {
  std::vector<Option> all;
  std::size_t end = 0;  ///< The index of the first word after the options.

  /// The first option that has one of these names.
  [[nodiscard]] const Option* find(std::string_view names) const;
};

Options read_options(CommandWords words, std::size_t first, const OptionSyntax& syntax);

struct ProgramCall {
  std::string_view name;  ///< The program's name, as `program_name` gives it.
  std::size_t index = 0;
  std::size_t arguments = 0;  ///< The index of its first argument.
  bool is_elsewhere = false;  ///< It runs as another user, in a container or on another machine, with other variables.
};

/// The programs that the command starts, each through the one before: `sudo`, `nice` and `psql` for `sudo nice psql`.
std::vector<ProgramCall> calls_in(CommandWords words);

/// Words that a program runs as code.
struct InlineCode {
  std::string_view program;
  std::size_t first = 0;
  std::size_t end = 0;
  std::string_view text;  ///< The code in the first word, without an option that is attached to it.
  bool is_shell = false;
  bool is_elsewhere = false;
};

std::vector<InlineCode> code_in(CommandWords words);

}  // namespace dagward::dagfile
