#pragma once

#include <list>
#include <vector>

#include "dagfile/shell/command_line.hpp"
#include "dagfile/shell/placed_text.hpp"

namespace dagward::dagfile {

struct ShellText {
  const SourceMappedText* placed = nullptr;
  ShellScript script;
  bool is_elsewhere = false;  ///< Whether the shell that runs it lacks the task's variables.
};

/// Code in a language that is not parsed here.
struct OtherText {
  const SourceMappedText* placed = nullptr;
  std::string_view comment_sign;
};

struct Command {
  std::vector<std::string_view> words;
  std::vector<ProgramCall> calls;
  std::vector<InlineCode> code;
  std::vector<const SourceMappedText*> items;  ///< For a `run` list, the text of each word.
  const ShellText* shell = nullptr;            ///< For a command in shell text, that text.
  const ShellCommand* syntax = nullptr;        ///< For a command in shell text, its parsed form.

  void report(std::size_t word, std::string message) const;
};

/// A task's `run`, parsed into commands. Text that a command hands to another shell is parsed too. The source and the
/// node must outlive it.
class ParsedScript {
 public:
  ParsedScript(SourceFile& source, const Node& run);
  ParsedScript(const ParsedScript&) = delete;
  ParsedScript& operator=(const ParsedScript&) = delete;

  /// Returns the whole text of the `run`, or null if the `run` is a list.
  [[nodiscard]] const SourceMappedText* whole() const { return is_list_ ? nullptr : &texts_.front(); }
  /// Returns the command of a `run` list, or null if the `run` is text or an empty list.
  [[nodiscard]] const Command* list() const { return is_list_ && !commands_.empty() ? &commands_.front() : nullptr; }

  [[nodiscard]] const std::list<ShellText>& shell_texts() const { return shell_texts_; }
  [[nodiscard]] const std::vector<OtherText>& other_texts() const { return other_texts_; }
  [[nodiscard]] const std::list<Command>& commands() const { return commands_; }

 private:
  void add_shell_text(const SourceMappedText& placed, bool is_elsewhere, int level);
  void add_command(Command command, int level);
  const SourceMappedText& text_of(const Command& command, std::size_t word, std::string_view text);

  bool is_list_;
  std::list<SourceMappedText> texts_;
  std::list<ShellText> shell_texts_;
  std::vector<OtherText> other_texts_;
  std::list<Command> commands_;
};

/// Whether the text starts with a `#!` line that names something other than a shell.
bool is_other_language(std::string_view text);

}  // namespace dagward::dagfile
