// Some usual programs print an error and exit with 0, unless an option tells them otherwise.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dagfile/checks/run_checks.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

/// How much of a script after a download is searched for the file's name.
constexpr std::size_t kLongestLook = 8 * kKiB;

constexpr OptionSyntax kPsqlOptions{
    .letters = "cdfvPoLFRThpU",
    .names =
        "--command --dbname --file --set --variable --pset --output --log-file --field-separator "
        "--record-separator --table-attr --host --port --username",
    .follows_operands = true};
constexpr OptionSyntax kCurlOptions{
    .letters = "AbcCdDeEFHKmoPQrtTuUwxXyYz",
    .names = "--output --upload-file --data --data-binary --json --form --header --write-out --user --request",
    .follows_operands = true};

class HiddenErrorChecker {
 public:
  HiddenErrorChecker(const ParsedScript& run, const Dag& dag, const Task& task) : run_(run), dag_(dag), task_(task) {}

  void check(const Command& command) {
    if (command.syntax != nullptr && command.syntax->is_tested) return;
    const ProgramCall& call = command.calls.back();
    std::string_view refusal;
    if (call.name == "psql" && hides_psql_errors(command, call)) {
      refusal =
          "after an error, this psql goes on and exits with 0; give it '-v ON_ERROR_STOP=1', or "
          "'-v ON_ERROR_STOP=0' if errors are expected";
    } else if (call.name == "curl" && hides_http_errors(command, call)) {
      refusal =
          "when the server answers with an error, this curl exits with 0 though the file did not arrive; give it "
          "'--fail', or '--no-fail' if any answer will do";
    } else if (call.name == "sqlcmd" && hides_sqlcmd_errors(command, call)) {
      refusal = "after an error, this sqlcmd goes on and exits with 0; give it '-b'";
    } else if (call.name == "sqlplus" && hides_sqlplus_errors(command)) {
      refusal =
          "after an error, this sqlplus goes on and exits with 0; start its input with the line "
          "'WHENEVER SQLERROR EXIT FAILURE'";
    }
    if (!refusal.empty()) command.report(call.index, std::string(refusal));
  }

 private:
  static std::string_view input_of(const Command& command) {
    if (command.syntax == nullptr || !command.syntax->here_document) return "";
    return command.syntax->here_document->body.text;
  }

  /// Whether some of its options may come from a variable, as in `psql $OPTIONS` or `psql "$@"`.
  static bool has_unknown_options(const Command& command, const ProgramCall& call) {
    if (command.syntax == nullptr) return false;
    return std::ranges::any_of(std::span(command.syntax->words).subspan(call.arguments), [](const ShellWord& word) {
      return word.text.starts_with('$') && (!word.is_quoted || word.text.contains('@'));
    });
  }

  /// Whether the text stands anywhere in the `run`, or in a value of the task's `env`.
  bool is_mentioned(std::string_view text) {
    const auto [known, is_new] = mentions_.try_emplace(text);
    if (!is_new) return known->second;
    const auto has_it = [&](const auto& variable) { return variable.first == text || variable.second.contains(text); };
    known->second = task_.script.contains(text) || std::ranges::any_of(task_.env, has_it) ||
                    std::ranges::any_of(dag_.env, has_it) ||
                    std::ranges::any_of(task_.argv, [&](const std::string& word) { return word.contains(text); });
    return known->second;
  }

  /// Whether a command other than psql sets the option, as in `echo '\set ON_ERROR_STOP on' | psql`.
  bool prepares_stop_on_error() {
    if (!prepares_stop_) {
      prepares_stop_ = std::ranges::any_of(run_.commands(), [](const Command& command) {
        const auto sets_it = [](std::string_view text) { return text.contains("set ON_ERROR_STOP"); };
        return command.calls.back().name != "psql" && command.code.empty() &&
               (sets_it(input_of(command)) || std::ranges::any_of(command.words, sets_it));
      });
    }
    return *prepares_stop_;
  }

  /// A task's `PSQLRC` makes psql stop at an error, so this concerns only the calls which that file does not reach.
  bool hides_psql_errors(const Command& command, const ProgramCall& call) {
    const Options options = read_options(command.words, call.arguments, kPsqlOptions);
    const bool reads_psqlrc =
        task_.extras->image.empty() && !call.is_elsewhere && (command.shell == nullptr || !command.shell->is_elsewhere);
    if (options.find("X --no-psqlrc") == nullptr && (reads_psqlrc || is_mentioned("PSQLRC"))) return false;
    if (options.find("l V ? --list --version --help") != nullptr) return false;
    const auto names_it = [](std::string_view text) { return text.contains("ON_ERROR_STOP"); };
    if (std::ranges::any_of(command.words, names_it) || names_it(input_of(command))) return false;
    if (has_unknown_options(command, call) && (is_mentioned("ON_ERROR_STOP") || is_mentioned("$@"))) return false;
    const auto is_command = [](const Option& each) { return is_listed(each.name, "c --command"); };
    // The exit status of a lone `-c` is that of its statements.
    if (options.find("f --file") == nullptr && std::ranges::count_if(options.all, is_command) == 1)
      return options.find("c --command")->value.starts_with("\\i");
    return !prepares_stop_on_error();
  }

  /// Returns the file that curl saves, an empty name if it sends one, or nothing if it only makes a request.
  static std::optional<std::string_view> file_of(const Command& command, const Options& options) {
    if (options.find("T --upload-file") != nullptr) return "";
    for (const Option& each : options.all) {
      if (is_listed(each.name, "d --data --data-binary --json") && each.value.starts_with('@') && each.value != "@-")
        return "";
      if (is_listed(each.name, "F --form") && each.value.contains("=@")) return "";
    }
    if (const Option* output = options.find("o --output")) return output->value;
    if (options.find("O --remote-name") != nullptr) {
      const auto url = std::ranges::find_if(command.words, [](std::string_view word) { return word.contains('/'); });
      return url == command.words.end() ? "" : url->substr(url->rfind('/') + 1);
    }
    if (command.syntax != nullptr && command.syntax->output_file) return *command.syntax->output_file;
    return std::nullopt;
  }

  bool hides_http_errors(const Command& command, const ProgramCall& call) {
    const Options options = read_options(command.words, call.arguments, kCurlOptions);
    if (options.find("f --fail --fail-with-body --no-fail w --write-out D --dump-header I --head K --config") !=
        nullptr)
      return false;
    const bool is_other_protocol = std::ranges::any_of(command.words, [](std::string_view word) {
      const std::size_t scheme = word.find("://");
      return scheme != std::string_view::npos && is_listed(word.substr(0, scheme), "ftp ftps sftp scp file smtp smtps");
    });
    const auto file = file_of(command, options);
    if (!file || *file == "-" || file->starts_with("/dev/") || is_other_protocol) return false;
    if (has_unknown_options(command, call) && (is_mentioned("-f") || is_mentioned("$@"))) return false;
    return !is_answer_read(command, *file);
  }

  /// Whether a later command reads the answer. Such a command, like `tar` or `jq`, may well fail on an error page.
  static bool is_answer_read(const Command& command, std::string_view file) {
    if (command.shell == nullptr) return false;
    if (file.empty()) return command.syntax->is_output_read;
    const std::string_view after = command.shell->placed->text().substr(command.syntax->words.back().end, kLongestLook);
    const std::string_view name = file.substr(file.rfind('/') + 1);
    const std::size_t first = after.find(name);
    const bool is_redirected = command.syntax->output_file == file;
    return first != std::string_view::npos && (!is_redirected || after.find(name, first + 1) != std::string_view::npos);
  }

  bool hides_sqlcmd_errors(const Command& command, const ProgramCall& call) {
    const auto has = [&](std::string_view list) {
      return std::ranges::any_of(command.words, [&](std::string_view word) { return is_listed(word, list); });
    };
    if (has("-b --exit-on-error") || lower_ascii(input_of(command)).contains(":on error")) return false;
    if (has_unknown_options(command, call) && is_mentioned("-b")) return false;
    return has("-i -Q") || !input_of(command).empty();
  }

  /// A script that the input calls with `@` may have the `WHENEVER SQLERROR` line itself.
  static bool hides_sqlplus_errors(const Command& command) {
    const std::string input = "\n" + lower_ascii(input_of(command));
    return !trim(input).empty() && !input.contains("sqlerror") && !input.contains("\n@");
  }

  const ParsedScript& run_;
  const Dag& dag_;
  const Task& task_;
  std::map<std::string_view, bool> mentions_;
  std::optional<bool> prepares_stop_;
};

}  // namespace

void check_hidden_errors(const ParsedScript& run, const Dag& dag, const Task& task) {
  // A task with `fail_if_log_matches` has its own way of finding errors.
  if (!task.extras->fail_if_log_matches.empty()) return;
  HiddenErrorChecker checker(run, dag, task);
  for (const Command& command : run.commands()) checker.check(command);
}

}  // namespace dagward::dagfile
