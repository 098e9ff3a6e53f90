#include "dagfile/checks/parsed_script.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

/// How many shells deep code is followed, as in `ssh host "sudo sh -c 'su -c ...'"`.
constexpr int kMostHandovers = 4;

}  // namespace

void Command::report(std::size_t word, std::string message) const {
  if (shell == nullptr) return items[word]->report(0, std::move(message));
  shell->placed->report(syntax->words[word].begin, std::move(message));
}

ParsedScript::ParsedScript(SourceFile& source, const Node& run) : is_list_(run.kind == Node::Kind::List) {
  if (!is_list_) {
    const SourceMappedText& placed = texts_.emplace_back(source, run);
    if (!is_other_language(run.text)) add_shell_text(placed, false, 0);
    return;
  }
  Command command;
  for (const Node* item : run.items) {
    command.words.emplace_back(item->text);
    command.items.push_back(&texts_.emplace_back(source, *item));
  }
  add_command(std::move(command), 0);
}

const SourceMappedText& ParsedScript::text_of(const Command& command, std::size_t word, std::string_view text) {
  if (command.shell != nullptr) return texts_.emplace_back(*command.shell->placed, command.syntax->words[word], text);
  const SourceMappedText& item = *command.items[word];
  const std::size_t size = item.text().size();
  return text.size() == size ? item : texts_.emplace_back(item, TextRange{size - text.size(), size}, text);
}

// `kMostHandovers` bounds the recursion.
// NOLINTBEGIN(misc-no-recursion)
void ParsedScript::add_shell_text(const SourceMappedText& placed, bool is_elsewhere, int level) {
  const ShellText& shell = shell_texts_.emplace_back(ShellText{&placed, parse_shell(placed.text()), is_elsewhere});
  for (const ShellCommand& syntax : shell.script.commands) {
    Command command{.shell = &shell, .syntax = &syntax};
    for (const ShellWord& word : syntax.words) command.words.emplace_back(word.text);
    add_command(std::move(command), level);
  }
}

void ParsedScript::add_command(Command command, int level) {
  if (command.words.empty()) return;
  command.calls = calls_in(command.words);
  command.code = code_in(command.words);
  const Command& added = commands_.emplace_back(std::move(command));
  if (level == kMostHandovers) return;
  const bool is_elsewhere = added.shell != nullptr && added.shell->is_elsewhere;
  for (const InlineCode& code : added.code) {
    // Code in several words is a command, which `calls` has followed already.
    if (code.end != code.first + 1) continue;
    const SourceMappedText& placed = text_of(added, code.first, code.text);
    if (code.is_shell) {
      add_shell_text(placed, is_elsewhere || code.is_elsewhere, level + 1);
    } else {
      other_texts_.push_back({&placed, "#"});
    }
  }
  const ProgramCall& last = added.calls.back();
  if (is_listed(last.name, "psql mysql mariadb sqlite duckdb")) {
    for (std::size_t word = last.arguments; word < added.words.size(); ++word)
      other_texts_.push_back({&text_of(added, word, added.words[word]), "--"});
  }
  const bool reads_code = (is_shell(last.name) || last.name == "ssh") && added.code.empty();
  if (reads_code && added.shell != nullptr && added.syntax->here_document) {
    const ShellWord& body = added.syntax->here_document->body;
    add_shell_text(texts_.emplace_back(*added.shell->placed, body, body.text),
                   is_elsewhere || last.is_elsewhere || last.name == "ssh", level + 1);
  }
}
// NOLINTEND(misc-no-recursion)

bool is_other_language(std::string_view text) {
  if (!text.starts_with("#!")) return false;
  text.remove_prefix(2);
  return std::ranges::none_of(split_words(text.substr(0, text.find('\n'))),
                              [](std::string_view word) { return is_shell(program_name(word)); });
}

}  // namespace dagward::dagfile
