#include "worker/shell/interpreter.hpp"

#include <algorithm>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"
#include "worker/shell/shell_text.hpp"

namespace dagward::worker {
namespace {

using Words = std::vector<std::string>;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_one_of(std::string_view word, const auto& words) { return std::ranges::count(words, word) > 0; }

/// Linux passes all that follows the program as one argument, which people seldom mean. Only a line with quotes, which
/// are for `env -S` to read, is left that way.
Words words_of(std::string_view line) {
  const auto words = split_words(line);
  if (words.size() < 2 || line.find_first_of("'\"") == std::string_view::npos) return {words.begin(), words.end()};
  return {std::string(words.front()), std::string(trim(line.substr(words.front().size())))};
}

/// Finds the first word that is not `env`, `busybox`, or one of their options or variables.
Words::const_iterator find_program(const Words& words) {
  return std::ranges::find_if(words, [](const std::string& word) {
    return !is_one_of(file_name(word), names("env", "busybox")) && !word.starts_with('-') && !word.contains('=');
  });
}

/// The offset of a substring, as in `${name:start}`, is arithmetic too.
bool may_have_arithmetic(std::string_view script) {
  return script.contains("$((") || script.contains("$[") ||
         std::ranges::any_of(split(script, '$'), [](std::string_view rest) {
           const std::size_t end = rest.find_first_of(":}");
           return rest.starts_with('{') && end < rest.size() - 1 && rest[end] == ':' &&
                  !std::string_view("-=?+").contains(rest[end + 1]);
         });
}

}  // namespace

Interpreter interpreter_of(std::string_view script) {
  using enum Interpreter::Kind;
  if (!script.starts_with("#!")) return {};
  const Words words = words_of(trim(script.substr(0, script.find('\n')).substr(2)));
  if (words.empty()) return {};
  const auto program = find_program(words);
  const std::string_view name = program == words.end() ? "" : file_name(*program);
  const bool may_lack_pipefail = is_one_of(name, names("sh", "dash", "ash"));
  if (!may_lack_pipefail && !is_one_of(name, names("bash", "zsh", "ksh", "mksh"))) return {Other, words};

  Interpreter shell{Other, {words.begin(), program + 1}, {program + 1, words.end()}};
  // These two end a shell's options.
  std::erase_if(shell.options, [](const std::string& word) { return word == "-" || word == "--"; });
  if (name == "bash") {
    shell.kind = Bash;
  } else if (may_lack_pipefail) {
    shell.kind = Sh;
    shell.may_have_pipeline = with_pipes_made_invalid(script) != script;
  } else {
    shell.options.insert(shell.options.end(), {"-e", "-o", "pipefail"});
  }
  return shell;
}

// In braces, the whole script is the one command that bash gives up. Bash then reads all of it before it runs any, so a
// script that changes how its own later lines are read has to stay as it is.
std::string text_to_run(std::string_view script) {
  const bool changes_syntax = script.contains("extglob") || script.contains("expand_aliases");
  if (!may_have_arithmetic(script) || changes_syntax || interpreter_of(script).kind == Interpreter::Kind::Other)
    return std::string(script);
  return "{ " + std::string(script) + "\n\n}";
}

Words command_on_machine(const Interpreter& interpreter) {
  using enum Interpreter::Kind;
  const bool takes_own_bash = interpreter.kind == Unnamed || interpreter.may_have_pipeline;
  Words command = takes_own_bash ? Words{"/bin/bash"} : interpreter.program;
  command.insert(command.end(), interpreter.options.begin(), interpreter.options.end());
  // In place of a plain shell, bash must read backslashes in `echo`, and leave braces alone, as that shell would.
  if (interpreter.may_have_pipeline) command.insert(command.end(), {"-O", "xpg_echo", "+B"});
  if (interpreter.kind != Other) command.emplace_back("-e");
  if (takes_own_bash || interpreter.kind == Bash)
    command.insert(command.end(), {"-o", "pipefail", "-O", "inherit_errexit"});
  return command;
}

}  // namespace dagward::worker
