#include "shell_text.hpp"

#include <re2/re2.h>

#include <array>
#include <utility>
#include <vector>

namespace dagward::worker {
namespace {

/// Goes through a script as a POSIX shell would, as far as quoting goes, and finds where command substitutions begin.
class SubstitutionFinder {
 public:
  explicit SubstitutionFinder(std::string_view script) : script_(script), rest_(script.data(), script.size()) {}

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
  bool skip(const RE2& pattern) { return RE2::Consume(&rest_, pattern); }

  /// Returns false where it cannot be sure how the shell reads on.
  bool take_next() {
    // An escape, or a `${...}` or `$((...))` that holds no quotes and no commands.
    static const RE2 plain(R"((?s)\\.|\$\$|\$\{[^'"`\\(){}]*\}|\$\(\((?:[^'"`\\()]|\([^'"`\\()]*\))*\)\))",
                           RE2::Latin1);
    static const RE2 backticks(R"((?s)`(?:[^`\\]|\\.)*`)", RE2::Latin1);
    const std::size_t at = offset();
    if (skip(plain)) return true;
    if (rest_.starts_with("${") || rest_.starts_with("$((")) return false;
    if (rest_.starts_with("`")) {
      starts_.push_back(at + 1);
      return skip(backticks);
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
    static const RE2 single_quotes("'[^']*'", RE2::Latin1);
    static const RE2 comment("#[^\n]*", RE2::Latin1);
    static const RE2 case_word(R"(case\s)");
    if (rest_.starts_with("$'")) return false;
    if (rest_.starts_with("'")) return skip(single_quotes);
    if (rest_.starts_with("<<")) return take_here_document_start();
    // After an escaped space, a `#` is part of a word.
    if (rest_.starts_with("#") && is_at_word_start())
      return (offset() < 2 || script_[offset() - 2] != '\\') && skip(comment);
    // The `)` of a pattern would be taken for the end of what is open.
    if (!opened_.empty() && is_at_word_start() && skip(case_word)) return false;
    const char character = rest_[0];
    rest_.remove_prefix(1);
    if (character == '"') opened_.push_back(Opened::DoubleQuote);
    if (character == '(') opened_.push_back(Opened::Subshell);
    if (character == ')' && !opened_.empty()) opened_.pop_back();
    if (character == '\n') skip_here_documents();
    return true;
  }

  bool take_here_document_start() {
    static const RE2 start(R"re(<<(-?)[ \t]*(?:\\?([\w.-]+)|'([^'\n]+)'|"([\w .-]+)"))re");
    std::string dash;
    std::array<std::string, 3> words;
    if (!RE2::Consume(&rest_, start, &dash, words.data(), &words[1], &words[2])) return false;
    here_documents_.push_back({words[0] + words[1] + words[2], !dash.empty()});
    return rest_.empty() || std::string_view(" \t\n;&|<>)").contains(rest_[0]);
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
  re2::StringPiece rest_;
  std::vector<Opened> opened_;
  std::vector<HereDocument> here_documents_;  ///< Those that begin after the present line.
  std::vector<std::size_t> starts_;
};

}  // namespace

// A reserved word cannot be a command of a pipeline, but is an ordinary word wherever else a `|` may stand.
std::string with_pipes_made_invalid(std::string_view script) {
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

std::string with_strict_substitutions(std::string_view script) {
  if (RE2::PartialMatch(script, R"(\bset\b[^\n;]* \+(?:[a-z]*e|o errexit))")) return std::string(script);
  std::string changed;
  std::size_t done = 0;
  for (const std::size_t start : SubstitutionFinder(script).find()) {
    changed.append(script.substr(done, start - done)).append("set -e; ");
    done = start;
  }
  return changed.append(script.substr(done));
}

}  // namespace dagward::worker
