// YAML joins the lines of every value but one that starts with `|`. That suits one long command, and breaks a script.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dagfile/checks/run_checks.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::string_view kFileTools =
    "cp mv rm mkdir rmdir touch cat ls ln chmod chown tar gzip gunzip zip unzip rsync wc";
constexpr std::string_view kScriptRunners = "python node ruby perl php Rscript bash sh";
constexpr std::string_view kOtherPrograms =
    "curl wget psql pg_dump pg_restore mysql mysqldump sqlite dbt pip npm java docker kubectl git aws gsutil gcloud "
    "rclone poetry uv pytest spark-submit sleep ssh scp sudo npx";
/// The arguments of these programs are often the names of other programs.
constexpr std::string_view kTakersOfNames =
    "apt apt-get apk yum dnf brew pip pipx conda npm which type pgrep pkill killall systemctl service";

/// How far a word such as `exec` may stand before the command that it introduces.
constexpr std::size_t kWordsBeforeCommand = 30;

bool is_script(std::string_view word) {
  return is_listed(word.substr(std::min(word.rfind('.'), word.size())), ".sh .bash .py .rb .pl .php .js .R");
}

bool is_in_this_folder(std::string_view word) {
  return word.starts_with("./") && word.size() > 2 && word.find_first_of("./*", 2) == std::string_view::npos;
}

/// A line of the file that YAML has made part of the command before it.
struct JoinedLine {
  CommandWords before;    ///< The command's words before this line, from the program on.
  std::string_view word;  ///< The line's first word.
  std::string_view next;  ///< The line's second word, if it has one.

  [[nodiscard]] std::string_view program() const { return program_name(before.front()); }
  [[nodiscard]] bool is_script_path() const { return word.contains('/') && is_script(word); }

  /// Whether the words so far belong to a program that still expects the name of a command to run.
  [[nodiscard]] bool awaits_command() const {
    const auto is_in_name = [&](std::string_view part) { return program().contains(part); };
    const auto is_launch = [](std::string_view each) { return is_listed(each, "-exec -execdir -- run exec"); };
    if (is_listed(program(), kScriptRunners)) return before.size() == 1 || before.back() == "-m";
    return is_listed(program(), "parallel watch strace valgrind proxychains") || program().ends_with("run") ||
           std::ranges::any_of(names("env", "with", "wrap", "retry", "wait-for"), is_in_name) ||
           (!is_listed(program(), "dbt npm") &&
            std::ranges::any_of(before.last(std::min(before.size(), kWordsBeforeCommand)), is_launch));
  }

  /// Whether the line can hardly be anything but a command.
  [[nodiscard]] bool is_surely_command() const {
    if (word == before.front() && !next.empty() && !is_listed(before.back(), "install add")) return true;
    if (is_listed(word, "echo printf cd")) return !next.empty();
    if (word == "source") return next.contains('/') || next.contains('.');
    if (word == "export") return is_assignment(next);
    if (word == "set") return is_listed(next, "-e -u -x -eu -ex -eux -eo -euo -euxo -o");
    return is_after_complete_builtin();
  }

  [[nodiscard]] bool is_after_complete_builtin() const {
    const std::string_view builtin = before.front();
    if (builtin == "set")
      return before.size() > 1 && before[1] != "--" && !before.back().ends_with('o') && !word.starts_with('+');
    if (builtin == "export") return !is_assignment(word) && upper_ascii(word) != word && before.size() > 1;
    return is_listed(builtin, "true :") || (is_listed(builtin, "cd pushd umask") && before.size() > 1);
  }

  /// Whether the line is more often a command than an argument.
  [[nodiscard]] bool is_likely_command() const {
    const std::string_view name = program_name(word);
    if (is_listed(program(), kTakersOfNames)) return false;
    if (is_listed(before.front(), "source .")) return before.size() > 1;
    if (!next.empty() && (is_listed(name, kScriptRunners) || is_listed(name, kOtherPrograms))) return true;
    const bool takes_no_file = is_listed(program(), "echo printf date pwd sleep");
    const bool has_script = is_script(before.front()) || is_in_this_folder(before.front()) ||
                            (is_listed(program(), kScriptRunners) && before.size() > 1 && is_script(before[1]));
    if (!next.empty() && is_listed(name, kFileTools)) {
      return takes_no_file || has_script || is_listed(program(), kFileTools) ||
             is_listed(program(), "curl wget psql pg_dump mysqldump dbt");
    }
    if (takes_no_file) return is_script_path() || word.starts_with("./");
    if (is_script_path()) return has_script || follows_complete_tool();
    return is_in_this_folder(word) && is_in_this_folder(before.front());
  }

  [[nodiscard]] bool follows_complete_tool() const {
    return before.size() > 1 && is_listed(program(), "mkdir curl wget psql pg_dump mysqldump dbt") &&
           !is_listed(before.back(), "-o -O -T -f --output");
  }
};

class FoldedLineChecker {
 public:
  FoldedLineChecker(const SourceMappedText& placed, bool is_item)
      : placed_(placed), folds_(placed.folds()), is_item_(is_item) {}

  /// Each check returns whether it has reported. One report is enough, as one change mends them all.
  [[nodiscard]] bool check_shell(const ShellScript& script) const {
    if (placed_.style() == '>' && check_unjoined_option(script)) return true;
    if (folds_.empty()) return check_unclosed_document(script);
    if (check_comments(script) || check_backslashes() || check_assignments(script)) return true;
    const bool means_to_join = std::ranges::any_of(
        folds_, [&](std::size_t fold) { return std::string_view("-&|<>").contains(placed_.text()[fold]); });
    return std::ranges::any_of(script.commands, [&](const ShellCommand& command) {
      return check_here_document(command) || check_joined_commands(command, means_to_join);
    });
  }

  [[nodiscard]] bool check_other_comments(std::string_view sign) const {
    const std::string start = fmt::format(" {} ", sign);
    for (std::size_t begin = 0; const std::size_t fold : folds_) {
      const std::string_view lines = placed_.text().substr(begin, fold - begin);
      const std::size_t line_start = lines.rfind('\n') + 1;
      const std::string line = " " + std::string(lines.substr(line_start));
      const std::size_t found = line.find(start);
      const bool is_in_quotes = std::ranges::count(line.substr(0, found), '\'') % 2 == 1;
      if (found != std::string::npos && !is_in_quotes && !placed_.text().substr(fold).starts_with(sign))
        return report(begin + line_start + found, "this comment takes in the code after it");
      begin = fold;
    }
    return false;
  }

  [[nodiscard]] bool check_first_line() const {
    return !folds_.empty() && folds_.front() < placed_.text().find('\n') &&
           report(0, "the code becomes part of this '#!' line");
  }

 private:
  [[nodiscard]] bool report(std::size_t offset, std::string_view effect) const {
    placed_.report(offset, fmt::format("YAML joins these lines into one, so {}; write '{} |' to keep the lines apart, "
                                       "and end one with '\\' where a command goes on",
                                       effect, is_item_ ? "-" : "run:"));
    return true;
  }

  [[nodiscard]] bool is_fold(std::size_t offset) const { return std::ranges::binary_search(folds_, offset); }

  [[nodiscard]] bool check_comments(const ShellScript& script) const {
    for (const TextRange& comment : script.comments) {
      for (auto fold = std::ranges::upper_bound(folds_, comment.begin); fold != folds_.end() && *fold < comment.end;
           ++fold) {
        if (placed_.text()[*fold] != '#') return report(comment.begin, "this comment takes in the code after it");
      }
    }
    return false;
  }

  [[nodiscard]] bool check_backslashes() const {
    const auto fold = std::ranges::find_if(folds_, [&](std::size_t each) {
      const std::string_view before = placed_.text().substr(0, each);
      return before.ends_with("\\ ") && !before.ends_with("\\\\ ");
    });
    return fold != folds_.end() && report(*fold - 2, "this '\\' makes a space part of the next word");
  }

  /// Bash only warns of such a document, and takes the rest of the script for its text.
  [[nodiscard]] bool check_unclosed_document(const ShellScript& script) const {
    const auto unclosed = std::ranges::find_if(script.commands, [](const ShellCommand& command) {
      return command.here_document && !command.here_document->is_closed && !command.here_document->body.text.empty();
    });
    // Bash itself refuses text that ends inside a substitution.
    if (unclosed == script.commands.end() || script.is_unfinished) return false;
    placed_.report(unclosed->here_document->opening.begin,
                   "this here-document never ends, so nothing after it would run; put its last word alone on a line, "
                   "with no more indentation than the script's first line");
    return true;
  }

  [[nodiscard]] bool check_here_document(const ShellCommand& command) const {
    const auto& document = command.here_document;
    return document && !document->is_closed && folds_.back() > document->opening.end &&
           report(document->opening.begin, "this here-document loses its lines");
  }

  /// `NAME=value program` sets the variable for that program alone, and only after its arguments are expanded.
  [[nodiscard]] bool check_assignments(const ShellScript& script) const {
    std::map<std::string_view, std::size_t> last_uses;
    for (const VariableUse& use : script.variables) last_uses[use.name] = use.offset;
    for (const ShellCommand& command : script.commands) {
      if (command.words.empty() || !is_fold(command.words.front().begin)) continue;
      for (const ShellWord& assignment : command.assignments) {
        const std::string_view name = leading_name(assignment.text);
        if (last_uses[name] >= command.words.front().begin)
          return report(assignment.begin, fmt::format("${} is not set where it is used", one_line(name)));
      }
    }
    return false;
  }

  [[nodiscard]] bool check_joined_commands(const ShellCommand& command, bool means_to_join) const {
    if (command.words.empty() || is_listed(command.words.front().text, "for select [[ [ test")) return false;
    std::vector<std::string_view> words;
    words.reserve(command.words.size());
    for (const ShellWord& word : command.words) words.emplace_back(word.text);
    const ProgramCall last = calls_in(words).back();
    for (std::size_t index = last.arguments; index < words.size(); ++index) {
      const ShellWord& word = command.words[index];
      if (!is_fold(word.begin) || word.is_quoted || word.text.starts_with('-')) continue;
      const bool has_next = index + 1 < words.size() && !is_fold(command.words[index + 1].begin);
      const JoinedLine line{CommandWords(words).subspan(last.index, index - last.index), word.text,
                            has_next ? words[index + 1] : ""};
      if (line.awaits_command()) continue;
      if (line.is_surely_command() || (!means_to_join && line.is_likely_command())) {
        return report(word.begin,
                      fmt::format("{} is no command but an argument of {} (if that is meant, put it in quotes)",
                                  in_quotes(word.text), in_quotes(words[last.index])));
      }
    }
    return false;
  }

  [[nodiscard]] bool check_unjoined_option(const ShellScript& script) const {
    const auto command = std::ranges::find_if(script.commands, [&](const ShellCommand& each) {
      if (each.words.empty() || !each.words.front().text.starts_with('-')) return false;
      const std::string_view before = placed_.text().substr(0, each.words.front().begin);
      return before.substr(0, before.find_last_not_of(" \t") + 1).ends_with('\n');
    });
    if (command == script.commands.end()) return false;
    placed_.report(command->words.front().begin,
                   "after '>', YAML joins only lines with the same indentation and no empty line between them, so "
                   "this one would be a command of its own; line it up with the first");
    return true;
  }

  const SourceMappedText& placed_;
  std::vector<std::size_t> folds_;
  bool is_item_;
};

/// To YAML, quotes inside a plain value are letters like any other, so they do not shield a `#`.
bool check_cut(const SourceMappedText& placed, bool is_unfinished) {
  const auto comment = is_unfinished ? placed.comment_place() : std::nullopt;
  if (comment) {
    placed.report_in_file(*comment,
                          "YAML takes this '#' for the start of a comment, and cuts the code off here; start the "
                          "value with '|', and put the code on the next line");
  }
  return comment.has_value();
}

/// A `#!` line that is not the very first is a comment to bash.
void check_late_first_line(const SourceMappedText& whole) {
  const std::size_t start = whole.text().find_first_not_of(" \t\n");
  if (start != 0 && start != std::string_view::npos && is_other_language(whole.text().substr(start)))
    whole.report(start, "'#!' counts only at the very start, so a shell would run this; remove what comes before it");
}

}  // namespace

void check_line_breaks(const ParsedScript& run) {
  const bool is_item = run.whole() == nullptr;
  if (!is_item) check_late_first_line(*run.whole());
  if (!is_item && is_other_language(run.whole()->text())) {
    const FoldedLineChecker checker(*run.whole(), is_item);
    if (checker.check_first_line() || checker.check_other_comments("#")) return;
  }
  for (const ShellText& shell : run.shell_texts()) {
    if (check_cut(*shell.placed, shell.script.is_unfinished) ||
        FoldedLineChecker(*shell.placed, is_item).check_shell(shell.script)) {
      return;
    }
  }
  for (const auto& [placed, sign] : run.other_texts()) {
    const bool has_open_quote = std::ranges::count(placed->text(), '\'') % 2 == 1;
    if (check_cut(*placed, has_open_quote) || FoldedLineChecker(*placed, is_item).check_other_comments(sign)) return;
  }
}

}  // namespace dagward::dagfile
