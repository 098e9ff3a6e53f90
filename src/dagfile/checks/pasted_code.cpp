// A reference's value is put into a word as it is. Where that word is code, whoever gives the value writes code.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "dagfile/checks/run_checks.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/definition/params.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

bool is_plain_word(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char each) {
    return std::isalnum(each) != 0 || std::string_view("_./:=@,+-").contains(static_cast<char>(each));
  });
}

/// Whether a pattern such as `[0-9]+` or `\d{4}-\d\d` can match nothing but plain words.
bool matches_only_plain_words(const std::string& pattern) {
  const Param plain_patterns{.pattern =
                                 R"((?:[\w|()+*?{},/:=^$-]|\\[dw.]|\[(?:a-[fz]|A-[FZ]|[01]-9|[\w./:]|\\[dw.])+-?\])+)"};
  return !pattern.empty() && !param_value_problem(plain_patterns, pattern);
}

/// Whether the file itself limits the value to words in which no shell or language finds a quote, a bracket or a space.
bool is_limited_to_plain_words(const Reference& reference, const Dag& dag, const Task& task) {
  if (reference.scope == Scope::Matrix) {
    const auto axis =
        std::ranges::find(task.extras->matrix, reference.name.substr(0, reference.name.find('.')), &Axis::name);
    const auto is_plain = [&](const std::string& item) {
      return is_plain_word(matrix_value({&*axis, 1}, {&item, 1}, reference.name).value_or(""));
    };
    return axis != task.extras->matrix.end() && axis->source.empty() && std::ranges::all_of(axis->values, is_plain);
  }
  const auto param = std::ranges::find(dag.params, reference.name, &Param::name);
  if (reference.scope != Scope::Params || param == dag.params.end()) return false;
  return param->choices.empty() ? matches_only_plain_words(param->pattern)
                                : std::ranges::all_of(param->choices, is_plain_word);
}

bool takes_any_value(std::string_view word, const Dag& dag, const Task& task) {
  bool takes_any = false;
  // A mistake of syntax has been reported where the text was read.
  std::ignore = substitute(word, [&](const Reference& reference) {
    takes_any = takes_any || !is_limited_to_plain_words(reference, dag, task);
    return "";
  });
  return takes_any;
}

std::string refusal_for(const InlineCode& code) {
  const std::string program = in_quotes(code.program);
  if (is_listed(code.program, "ssh autossh")) {
    return "'${{ }}' is never pasted into shell code, and ssh hands its words to a shell; give the value a name under "
           "'env' and write 'run' as text, as in: ssh HOST \"PROGRAM ${NAME@Q}\"; or limit a param with 'choices'";
  }
  if (!code.is_shell) {
    return fmt::format(
        "'${{{{ }}}}' is never pasted into code, and {} runs this as code; give the value a name under "
        "'env' and read that variable, or pass it as an item after this one",
        program);
  }
  return fmt::format(
      "'${{{{ }}}}' is never pasted into shell code, such as this item for {}; give the value a name under 'env', and "
      "use "
      "\"$NAME\" here",
      program);
}

bool has_positional_parameter(std::string_view code) {
  const auto is_number = [](const VariableUse& use) { return use.name.front() <= '9'; };
  return std::ranges::any_of(parse_shell(code).variables, is_number) || code.contains("$@") || code.contains("$*");
}

/// Whether the script runs its arguments as code, as in `[sh, -c, 'eval "$1"', sh, VALUE]`.
bool runs_its_arguments(const ParsedScript& run, const SourceMappedText* script) {
  return std::ranges::any_of(run.commands(), [&](const Command& command) {
    if (command.shell == nullptr || command.shell->placed != script) return false;
    return std::ranges::any_of(command.code, [&](const InlineCode& code) {
      for (std::size_t word = code.first; word < code.end; ++word) {
        // In single quotes, `$1` is left to the inner shell, for which it is a value again.
        const ShellWord& written = command.syntax->words[word];
        if (has_positional_parameter(script->text().substr(written.begin, written.end - written.begin))) return true;
      }
      return false;
    });
  });
}

/// A host such as `-oProxyCommand=...` is an option to ssh, which has a shell run it.
void check_ssh_host(const Command& list, const Dag& dag, const Task& task) {
  const auto ssh = std::ranges::find(list.calls, "ssh", &ProgramCall::name);
  if (ssh == list.calls.end() || ssh + 1 == list.calls.end()) return;
  std::size_t host = (ssh + 1)->index - 1;
  while (host > ssh->arguments && (list.words[host] == "--" || is_assignment(list.words[host]))) --host;
  if (list.words[host].starts_with("${{") && list.words[host - 1] != "--" &&
      takes_any_value(list.words[host], dag, task)) {
    list.report(host,
                "ssh would take a value that starts with '-' for an option, which can run shell code; put the item "
                "'--' before this one");
  }
}

}  // namespace

void check_pasted_code(const ParsedScript& run, const Dag& dag, const Task& task) {
  const Command* list = run.list();
  if (list == nullptr || std::ranges::none_of(list->words, has_reference)) return;
  check_ssh_host(*list, dag, task);
  std::vector<InlineCode> all = list->code;
  // A program that is itself a reference may be any shell or language. A word with blanks after its `-c` is then taken
  // for code, since it is hardly a file's name.
  if (const ProgramCall& last = list->calls.back(); has_reference(list->words[last.index]) &&
                                                    last.arguments + 1 < list->words.size() &&
                                                    list->words[last.arguments] == "-c") {
    const std::size_t word = last.arguments + 1;
    if (substitute(list->words[word], [](const Reference&) { return ""; }).value_or("").contains(' '))
      all.push_back({.program = list->words[last.index], .first = word, .end = word + 1});
  }
  std::set<std::size_t> reported;
  for (const InlineCode& code : all) {
    const bool is_local_shell = is_shell(code.program);
    const std::size_t end = is_local_shell && &code == all.data() && runs_its_arguments(run, list->items[code.first])
                                ? list->words.size()
                                : code.end;
    for (std::size_t word = code.first; word < end; ++word) {
      const std::string_view text = list->words[word];
      if (!has_reference(text) || (!is_local_shell && !takes_any_value(text, dag, task))) continue;
      if (!reported.insert(word).second) continue;
      list->items[word]->report(text.find("${{"),
                                word < code.end
                                    ? refusal_for(code)
                                    : "'${{ }}' is never pasted into shell code, and the script before this item "
                                      "runs its arguments as code; have it pass \"$1\" to a program instead");
    }
  }
}

void check_pasted_env(const Value& env) {
  for (const Entry& entry : env.node().entries) {
    if (!is_listed(entry.key->text, "BASH_ENV PS4 GIT_SSH_COMMAND") || !has_reference(entry.value->text)) continue;
    env.value_of(entry).report(
        fmt::format("'${{{{ }}}}' is never pasted into shell code, and a shell expands {}; give the value another name "
                    "under 'env', and use \"$NAME\" here",
                    entry.key->text));
  }
}

}  // namespace dagward::dagfile
