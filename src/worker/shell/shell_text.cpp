#include "worker/shell/shell_text.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <utility>
#include <vector>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::worker {
namespace {

/// Goes through a script as a POSIX shell would, as far as quoting goes, and finds where command substitutions begin.
class SubstitutionFinder {
 public:
  explicit SubstitutionFinder(std::string_view script) : script_(script), rest_(script) {}

  std::vector<std::size_t> find() {
    while (!rest_.empty() && take_next()) {
    }
    return starts_;
  }

 private:
  enum class Opened : std::uint8_t { Substitution, Subshell, DoubleQuote };

  struct HereDocument {
    std::string end;
    bool strips_tabs = false;
  };

  [[nodiscard]] std::size_t offset() const { return script_.size() - rest_.size(); }
  [[nodiscard]] bool is_in(Opened what) const { return !opened_.empty() && opened_.back() == what; }
  [[nodiscard]] bool is_at_word_start() const {
    return offset() == 0 || std::string_view(" \t\n;&|(").contains(script_[offset() - 1]);
  }

  /// Goes past the character at `last`, or returns false if there is none.
  bool skip_through(std::size_t last) {
    if (last >= rest_.size()) return false;
    rest_.remove_prefix(last + 1);
    return true;
  }

  /// Returns where the quotes that open at `start` close, or `npos` if they hold anything that would make it matter
  /// whether the shell takes them for quotes. Inside a `${...}`, that differs between shells and between operators.
  [[nodiscard]] std::size_t end_of_plain_quotes(std::size_t start) const {
    const std::size_t end = rest_.find_first_of("'\"`\\{}()", start + 1);
    return end != std::string_view::npos && rest_[end] == rest_[start] ? end : std::string_view::npos;
  }

  /// Goes past a `${...}` or a `$((...))`. Returns false if it holds commands, or quotes that are not plain.
  bool skip_expansion() {
    const char open = rest_[1];
    const char close = open == '{' ? '}' : ')';
    for (std::size_t at = 2, depth = 1; at < rest_.size(); ++at) {
      if (open == '{' && (rest_[at] == '"' || rest_[at] == '\'')) {
        at = end_of_plain_quotes(at);
        if (at == std::string_view::npos) return false;
        continue;
      }
      if (std::string_view("'\"`\\").contains(rest_[at]) || rest_.substr(at).starts_with("$(")) return false;
      if (rest_[at] == open && (open == '(' || rest_[at - 1] == '$')) ++depth;
      if (rest_[at] == close && --depth == 0) return skip_through(at);
    }
    return false;
  }

  bool skip_backticks() {
    std::size_t at = 1;
    while (at < rest_.size() && rest_[at] != '`') at += rest_[at] == '\\' ? 2U : 1U;
    return skip_through(at);
  }

  /// Returns false where it cannot be sure how the shell reads on.
  bool take_next() {
    const std::size_t at = offset();
    if (rest_.starts_with('\\') || rest_.starts_with("$$")) return skip_through(1);
    if (rest_.starts_with("${") || rest_.starts_with("$((")) return skip_expansion();
    if (rest_.starts_with('`')) {
      starts_.push_back(at + 1);
      return skip_backticks();
    }
    if (rest_.starts_with("$(")) {
      starts_.push_back(at + 2);
      opened_.push_back(Opened::Substitution);
      rest_.remove_prefix(2);
      return true;
    }
    if (!is_in(Opened::DoubleQuote)) return take_code();
    if (rest_[0] == '"') opened_.pop_back();
    rest_.remove_prefix(1);
    return true;
  }

  bool take_code() {
    if (rest_.starts_with("$'")) {
      // Shells with and without this kind of quotes agree on where they end, unless a backslash comes before the end.
      const std::size_t end = rest_.find('\'', 2);
      return end != std::string_view::npos && rest_[end - 1] != '\\' && skip_through(end);
    }
    if (rest_.starts_with('\'')) return skip_through(rest_.find('\'', 1));
    if (rest_.starts_with("<<")) return take_here_document_start();
    if (rest_.starts_with('#') && is_at_word_start()) {
      // After an escaped space, the `#` would be part of a word.
      return (offset() < 2 || script_[offset() - 2] != '\\') && skip_through(rest_.find('\n') - 1);
    }
    // The `)` of a pattern would be taken for the end of what is open.
    if (!opened_.empty() && is_at_word_start() && (rest_.starts_with("case ") || rest_.starts_with("case\t")))
      return false;
    const char character = rest_[0];
    rest_.remove_prefix(1);
    if (character == '"') opened_.push_back(Opened::DoubleQuote);
    if (character == '(') opened_.push_back(Opened::Subshell);
    if (character == ')' && !opened_.empty()) opened_.pop_back();
    if (character == '\n') skip_here_documents();
    return true;
  }

  bool take_here_document_start() {
    const bool strips_tabs = rest_.starts_with("<<-");
    const std::size_t start = rest_.find_first_not_of(" \t", strips_tabs ? 3 : 2);
    const std::size_t end = rest_.find_first_of(" \t\n;&|<>)", start);
    if (end == std::string_view::npos) return false;
    std::string_view word = rest_.substr(start, end - start);
    if (word.size() > 2 && word.front() == word.back() && (word.front() == '\'' || word.front() == '"')) {
      word = word.substr(1, word.size() - 2);
    } else if (word.starts_with('\\')) {
      word.remove_prefix(1);
    }
    const auto is_plain = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_' || each == '-'; };
    if (word.empty() || !std::ranges::all_of(word, is_plain)) return false;
    here_documents_.push_back({std::string(word), strips_tabs});
    return skip_through(end - 1);
  }

  void skip_here_documents() {
    for (const HereDocument& document : std::exchange(here_documents_, {})) {
      for (std::string_view line; line != document.end && !rest_.empty();) {
        line = script_.substr(offset(), rest_.find('\n'));
        rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
        while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
      }
    }
  }

  std::string_view script_;
  std::string_view rest_;
  std::vector<Opened> opened_;
  std::vector<HereDocument> here_documents_;  ///< Those that begin after the present line.
  std::vector<std::size_t> starts_;
};

/// Whether the command stands anywhere with such an argument, even inside quotes, as it does in a `trap`.
bool has_call(std::string_view script, std::string_view command,
              const std::function<bool(std::string_view)>& is_meant) {
  std::string commands(script);
  std::ranges::replace_if(commands, [](char each) { return std::string_view(";&|()'\"").contains(each); }, '\n');
  return std::ranges::any_of(split(commands, '\n'), [&](std::string_view line) {
    const auto words = split_words(line);
    return std::any_of(std::ranges::find(words, command), words.end(), is_meant);
  });
}

/// A reserved word cannot be a command of a pipeline, but is an ordinary word wherever else a `|` may stand.
std::string with_reserved_word_after_bars(std::string_view script) {
  std::string changed;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const std::string_view two = script.substr(at, 2);
    if (two == "||" || two == ">|" || two.starts_with('\\')) {
      changed += two;
      ++at;
    } else {
      changed += script[at] == '|' ? std::string_view("|then|") : two.substr(0, 1);
    }
  }
  return changed;
}

/// Whether a line has an `eval` command with a single `|` somewhere after it.
bool evaluates_pipeline(std::string_view line) {
  constexpr std::string_view kCommand = "eval ";
  const std::size_t at = line.find(kCommand);
  if (at == std::string_view::npos) return false;
  const std::string_view before = trim(line.substr(0, at));
  if (before.starts_with('#') || before.contains(" #")) return false;
  const bool is_command = before.empty() || std::string_view(";&|({!").contains(before.back()) ||
                          std::ranges::count(names("if", "then", "else", "do"), split_words(before).back()) > 0;
  const std::string_view arguments = line.substr(at + kCommand.size());
  return is_command && with_reserved_word_after_bars(arguments) != arguments;
}

}  // namespace

bool signals_own_group(std::string_view script) {
  return has_call(script, "kill", [](std::string_view argument) { return argument == "0"; });
}

std::string with_pipes_made_invalid(std::string_view script) {
  // A shell's `-n` does not look into the text that `eval` will run, so the result is made invalid as a whole.
  if (std::ranges::any_of(split(script, '\n'), evaluates_pipeline)) return "|then|";
  return with_reserved_word_after_bars(script);
}

std::string with_strict_substitutions(std::string_view script) {
  const auto turns_off_errexit = [](std::string_view argument) {
    return argument.starts_with('+') && argument.contains('e');
  };
  if (has_call(script, "set", turns_off_errexit) || script.contains("+o errexit")) return std::string(script);
  std::string changed;
  std::size_t done = 0;
  for (const std::size_t start : SubstitutionFinder(script).find()) {
    changed.append(script.substr(done, start - done)).append("set -e; ");
    done = start;
  }
  return changed.append(script.substr(done));
}

}  // namespace dagward::worker
