#include "dagfile/shell/shell_syntax.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "dagward/model/states.hpp"

namespace dagward::dagfile {
namespace {

/// Reading ends at anything that is nested deeper, so that no file can use up the stack.
constexpr int kMostNestings = 50;
/// It also ends after so many words, comments and variables, each of which takes far more memory than its text.
constexpr int kMostParts = 100'000;

constexpr std::string_view kWordEnds = " \t\n;&|()<>";
constexpr auto kRedirections = names("<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", ">", "<");
constexpr auto kSeparators = names(";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|");

struct AwaitedBody {
  std::size_t command;
  std::string delimiter;
  bool is_literal;
  bool strips_tabs;
};

/// What is known at one point of a list of commands.
struct ListState {
  std::optional<std::size_t> command;  ///< The command that is being read.
  std::optional<std::size_t> before_or;
  int subshells = 0;
  int cases = 0;
  bool awaits_in = false;  ///< Between `case` and `in`.
  bool in_pattern = false;
  bool in_test = false;  ///< Between `[[` and `]]`.
  bool in_condition = false;
};

// The grammar is recursive, and `kMostNestings` bounds it.
// NOLINTBEGIN(misc-no-recursion)
class ShellParser {
 public:
  explicit ShellParser(std::string_view text) : text_(text) {}

  ShellScript parse() {
    read_list(0);
    return std::move(script_);
  }

 private:
  [[nodiscard]] bool at_end() const { return at_ >= text_.size(); }
  [[nodiscard]] std::string_view rest() const { return text_.substr(std::min(at_, text_.size())); }
  [[nodiscard]] bool is_next(std::string_view start) const { return rest().starts_with(start); }

  bool skip(std::string_view start) {
    if (!is_next(start)) return false;
    at_ += start.size();
    return true;
  }

  template <class Choices>
  std::string_view skip_operator(const Choices& choices) {
    if (at_end() || !kWordEnds.contains(text_[at_])) return "";
    const auto* found = std::ranges::find_if(choices, [&](std::string_view each) { return skip(each); });
    return found == choices.end() ? "" : *found;
  }

  void skip_blanks() {
    while (skip(" ") || skip("\t") || skip("\\\n")) {
    }
  }

  /// Whether a construct goes on here. If its end comes next, that is skipped.
  bool continues_until(std::string_view end) {
    script_.is_unfinished = script_.is_unfinished || at_end();
    return !at_end() && !skip(end);
  }

  void count_part() {
    if (++parts_ > kMostParts) at_ = text_.size();
  }

  template <class Read>
  void nested(Read read) {
    count_part();
    if (++levels_ > kMostNestings) at_ = text_.size();
    read();
    --levels_;
  }

  /// Reads commands up to and including `closer`, or to the end of the text if `closer` is 0.
  void read_list(char closer) {
    ListState list;
    const char outer_closer = std::exchange(closer_, closer);
    for (skip_blanks(); !at_end(); skip_blanks()) {
      const bool is_inner_bracket = closer == ')' && (list.subshells > 0 || list.in_pattern);
      if (text_[at_] == closer && !is_inner_bracket) break;
      read_token(list);
    }
    if (closer != 0 && !skip({&closer, 1})) script_.is_unfinished = true;
    closer_ = outer_closer;
  }

  void read_token(ListState& list) {
    if (is_next("#")) return read_comment();
    if (skip("\n")) {
      if (!list.in_test) list.command.reset();
      return read_bodies();
    }
    if (is_next("(") || is_next(")")) return read_bracket(list);
    if (list.in_test && kWordEnds.contains(text_[at_])) {
      ++at_;
    } else if (!read_redirection(list) && !read_separator(list)) {
      take_word(list, read_word());
    }
  }

  void read_comment() {
    const std::size_t end = std::min(text_.find_first_of(closer_ == '`' ? "\n`" : "\n", at_), text_.size());
    script_.comments.push_back({std::exchange(at_, end), end});
    count_part();
  }

  void read_bracket(ListState& list) {
    if (!list.in_test && !list.in_pattern && skip("((")) return read_arithmetic("))");
    const bool opens = text_[at_++] == '(';
    if (list.in_pattern) {
      list.in_pattern = opens;
      return;
    }
    list.subshells = std::max(list.subshells + (opens ? 1 : -1), 0);
    if (list.in_test) return;
    // A word before `(` is the name of a function that is being defined.
    if (opens && list.command) script_.commands[*list.command].words.clear();
    list.command.reset();
  }

  bool read_separator(ListState& list) {
    const std::string_view separator = skip_operator(kSeparators);
    if (separator.empty()) return false;
    if (separator.size() > 1 && separator.front() == ';') list.in_pattern = list.cases > 0;
    if (list.command && (separator == "|" || separator == "|&")) script_.commands[*list.command].is_output_read = true;
    list.before_or = separator == "||" ? list.command : std::nullopt;
    list.command.reset();
    return true;
  }

  std::size_t current_command(ListState& list) {
    if (!list.command) {
      list.command = script_.commands.size();
      script_.commands.push_back({.is_output_read = closer_ != 0, .is_tested = list.in_condition});
    }
    return *list.command;
  }

  bool read_redirection(ListState& list) {
    const std::size_t begin = at_;
    const std::string_view descriptor = rest().substr(0, rest().find_first_not_of("0123456789"));
    at_ += descriptor.size();
    const std::string_view sign = is_next("<(") || is_next(">(") ? "" : skip_operator(kRedirections);
    if (sign.empty()) {
      at_ = begin;
      return false;
    }
    skip_blanks();
    const std::size_t index = current_command(list);
    ShellWord target = read_word();
    ShellCommand& command = script_.commands[index];
    if (sign == "<<<") {
      command.here_document = HereDocument{{begin, at_}, std::move(target), true};
    } else if (sign.starts_with("<<")) {
      command.here_document = HereDocument{{begin, at_}};
      awaited_.push_back({index, std::move(target.text), target.is_quoted, sign == "<<-"});
    } else if ((sign == ">" || sign == ">>") && (descriptor.empty() || descriptor == "1")) {
      command.output_file = std::move(target.text);
    }
    return true;
  }

  /// Reads the bodies of the here-documents that were opened on the line that has just ended.
  void read_bodies() {
    for (const AwaitedBody& awaited : std::exchange(awaited_, {})) {
      ShellWord body{{at_, text_.size()}};
      bool is_closed = false;
      while (!at_end() && !is_closed) {
        const std::size_t start = at_;
        std::string_view line = rest().substr(0, rest().find('\n'));
        at_ = std::min(at_ + line.size() + 1, text_.size());
        if (awaited.strips_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
        is_closed = line == awaited.delimiter;
        if (is_closed) body.end = start;
      }
      body.text = awaited.is_literal ? std::string(text_.substr(body.begin, body.end - body.begin)) : read_body(body);
      HereDocument& document = *script_.commands[awaited.command].here_document;
      document.body = std::move(body);
      document.is_closed = is_closed;
    }
  }

  std::string read_body(TextRange body) {
    const std::string_view whole = std::exchange(text_, text_.substr(0, body.end));
    const std::size_t after = std::exchange(at_, body.begin);
    std::string text;
    while (!at_end()) read_expanding(text, "$`\\\n");
    text_ = whole;
    at_ = after;
    return text;
  }

  /// Returns whether the word is one of the shell's own, and so no program.
  static bool take_keyword(ListState& list, std::string_view word) {
    if (word == "case") {
      ++list.cases;
      list.awaits_in = true;
    } else if (word == "esac") {
      list.cases = std::max(list.cases - 1, 0);
      list.in_pattern = false;
    } else if (word == "if" || word == "elif" || word == "while" || word == "until") {
      list.in_condition = true;
    } else if (word == "then" || word == "do") {
      list.in_condition = false;
    } else {
      return std::ranges::count(names("else", "fi", "done", "{", "}", "!"), word) > 0;
    }
    return true;
  }

  void take_word(ListState& list, ShellWord word) {
    const std::string_view written = text_.substr(word.begin, word.end - word.begin);
    if (list.awaits_in) {
      list.in_pattern = written == "in";
      list.awaits_in = !list.in_pattern;
      return;
    }
    if (list.in_pattern && written != "esac") return;
    if (!list.command && take_keyword(list, written)) return;
    if (const auto tested = std::exchange(list.before_or, {}); tested && (written == "true" || written == ":"))
      script_.commands[*tested].is_tested = true;
    ShellCommand& command = script_.commands[current_command(list)];
    if (command.words.empty() && is_assignment(written)) return command.assignments.push_back(std::move(word));
    if (written == "{" && command.words.size() == 2 && command.words.front().text == "function") {
      command.words.clear();
      return list.command.reset();
    }
    list.in_test = command.words.empty() ? written == "[[" : list.in_test && written != "]]";
    command.words.push_back(std::move(word));
  }

  ShellWord read_word() {
    ShellWord word{{at_, at_}};
    while (!at_end() && text_[at_] != closer_) {
      // The bracket opens an array's items, or a pattern such as `@(a|b)`.
      const bool opens_group = is_next("(") && at_ > word.begin && std::string_view("=@+*?!").contains(text_[at_ - 1]);
      if (skip("<(") || skip(">(")) {
        read_substitution(word.text, ')');
      } else if (opens_group) {
        nested([&] { read_group(); });
      } else if (kWordEnds.contains(text_[at_])) {
        break;
      } else {
        word.is_quoted = read_piece(word.text) || word.is_quoted;
      }
    }
    word.end = at_;
    count_part();
    return word;
  }

  void read_group() {
    for (skip("("); continues_until(")");) {
      if (is_next("#")) {
        read_comment();
      } else if (const std::size_t begin = at_; read_word().end == begin) {
        ++at_;
      }
    }
  }

  /// Reads one character, expansion or quoted stretch outside of any quotes. Returns whether it was quoted.
  bool read_piece(std::string& text) {
    if (skip("\\\n")) return false;
    if (skip("\\")) {
      if (!at_end()) text += text_[at_++];
    } else if (skip("'")) {
      while (continues_until("'")) text += text_[at_++];
    } else if (skip("$'")) {
      while (continues_until("'")) {
        if (is_next("\\'") || is_next("\\\\")) ++at_;
        text += text_[at_++];
      }
    } else if (skip("\"") || skip("$\"")) {
      while (continues_until("\"")) read_expanding(text, "$`\\\n\"");
    } else {
      read_expanding(text, "");
      return false;
    }
    return true;
  }

  /// Reads one character or expansion, where a backslash escapes only the characters of `escapable`.
  void read_expanding(std::string& text, std::string_view escapable) {
    if (is_next("\\") && rest().size() > 1 && escapable.contains(text_[at_ + 1])) {
      if (text_[at_ + 1] != '\n') text += text_[at_ + 1];
      at_ += 2;
    } else if (skip("$((") || skip("$[")) {
      text += "$()";
      read_arithmetic(text_[at_ - 1] == '[' ? "]" : "))");
    } else if (skip("$(") || skip("`")) {
      read_substitution(text, text_[at_ - 1] == '`' ? '`' : ')');
    } else if (skip("$$")) {
      text += "$$";
    } else if (is_next("$")) {
      nested([&] { read_variable(text, !escapable.empty()); });
    } else if (!at_end()) {
      text += text_[at_++];
    }
  }

  void read_substitution(std::string& text, char closer) {
    text += "$()";
    nested([&] { read_list(closer); });
  }

  void read_variable(std::string& text, bool is_in_quotes) {
    const std::size_t begin = at_;
    if (at_end()) return;
    const bool has_braces = skip("${") || !skip("$");
    const bool lists_names = has_braces && skip("!");
    if (has_braces) skip("#");
    const std::string_view name = leading_name(rest());
    at_ += name.size();
    const std::string_view sign = has_braces ? rest().substr(is_next(":") ? 1 : 0, 1) : "";
    const bool allows_unset = lists_names || sign.find_first_of("-=+?") == 0;
    if (!name.empty()) script_.variables.push_back({std::string(name), begin, allows_unset});
    text += text_.substr(begin, at_ - begin);
    if (!has_braces) return;
    while (continues_until("}")) {
      if (is_in_quotes && is_next("'")) {
        text += text_[at_++];
      } else {
        read_piece(text);
      }
    }
    text += '}';
  }

  /// In arithmetic, a name needs no `$`. A subshell that starts with another, as in `$((a; b) | c)`, ends at its last
  /// bracket.
  void read_arithmetic(std::string_view end) {
    std::string unused;
    nested([&] {
      for (auto open = std::ssize(end); open > 0 && !at_end();) {
        if (const std::string_view name = leading_name(rest()); !name.empty()) {
          const std::size_t begin = std::exchange(at_, at_ + name.size());
          skip_blanks();
          const bool is_set = (is_next("=") && !is_next("==")) || is_next("+=") || is_next("++");
          script_.variables.push_back({std::string(name), begin, is_set});
          count_part();
          continue;
        }
        if (is_next(end == "]" ? "[" : "(")) ++open;
        if (is_next(end.substr(0, 1))) --open;
        read_piece(unused);
      }
    });
  }

  std::string_view text_;
  std::size_t at_ = 0;
  char closer_ = 0;  ///< What ends the innermost substitution.
  int levels_ = 0;
  int parts_ = 0;
  std::vector<AwaitedBody> awaited_;
  ShellScript script_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

ShellScript parse_shell(std::string_view text) { return ShellParser(text).parse(); }

std::string_view leading_name(std::string_view text) {
  const auto* end =
      std::ranges::find_if(text, [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; });
  return {text.begin(), end};
}

bool is_assignment(std::string_view word) {
  const std::string_view rest = word.substr(leading_name(word).size());
  return rest.size() < word.size() && (rest.starts_with('=') || rest.starts_with("+="));
}

}  // namespace dagward::dagfile
