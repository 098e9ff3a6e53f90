#include "dagward/cli/cli.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "cli/framework/command.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/help/describe.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"

namespace dagward::cli {
namespace {

constexpr const char* kFooter = R"(Example:
  dagward serve --dags ./dags &
  dagward trigger hello --wait

'dagward COMMAND --help' says more. Exit status: )";

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto group : {daemon_commands, file_commands, try_commands, dag_commands, run_commands, gap_commands,
                           backfill_commands, log_commands, incident_commands, report_commands, forecast_commands,
                           cursor_commands, access_commands, database_commands}) {
    std::ranges::move(group(), std::back_inserter(commands));
  }
  return commands;
}

void add_option(CLI::App& app, const Option& option) {
  const auto words = split_words(option.synopsis);
  std::string name(words.front());
  const bool is_named = name.starts_with("--");
  if (is_named && words.size() == 1) {
    app.add_flag(name)->description(std::string(option.help))->disable_flag_override();
    return;
  }
  std::erase_if(name, [](char each) { return each == '[' || each == ']' || each == '.'; });
  CLI::Option* added = app.add_option(name)
                           ->description(std::string(option.help))
                           ->type_name(is_named ? std::string(words[1].substr(0, words[1].find("..."))) : "");
  if (!is_named && !option.synopsis.starts_with('[')) added->required();
  if (option.synopsis.contains("...")) added->expected(1, -1)->allow_extra_args(!is_named)->take_all();
}

/// The parsers of the program, of each group and of each command.
class ArgumentParsers {
 public:
  explicit ArgumentParsers(const std::vector<Command>& commands) {
    top_.set_version_flag("--version", fmt::format("dagward {}", version()));
    top_.footer(std::string(kFooter).append(kExitStatuses))->require_subcommand(0, 1);
    for (const Option& option : kCommonOptions) add_option(top_, option);
    for (const Command& command : commands) {
      const auto words = split_words(command.name);
      CLI::App* parent = words.size() == 1 ? &top_ : top_.get_subcommand(std::string(words.front()));
      CLI::App* app = parent->add_subcommand(std::string(words.back()), std::string(command.summary));
      app->group("Commands")->footer(fmt::format("Example:\n  {}", command.example));
      for (const Option& option : command.options) add_option(*app, option);
      for (const Option& option : kCommonOptions) add_option(*app, option);
      commands_.emplace(app, &command);
    }
  }

  CLI::App& top() { return top_; }

  /// Returns the parser of the innermost command that was named.
  CLI::App& chosen() {
    CLI::App* app = &top_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  const Command* command() { return &chosen() == &top_ ? nullptr : commands_.at(&chosen()); }

  Arguments arguments() {
    std::map<std::string, std::vector<std::string>> given;
    for (const CLI::App* app = &chosen(); app != nullptr; app = app->get_parent()) {
      for (const CLI::Option* option : app->get_options()) {
        if (option->count() > 0) given.emplace(option->get_name(), option->results());
      }
    }
    return Arguments(std::move(given));
  }

  std::string explain(const CLI::ParseError& error) {
    const std::string help = fmt::format("see 'dagward {}{}--help'", command() != nullptr ? command()->name : "",
                                         command() != nullptr ? " " : "");
    const std::vector<std::string> extra = chosen().remaining();
    if (extra.empty()) return fmt::format("{}; {}", one_line(error.what()), help);
    std::vector<std::string> known;
    for (const CLI::App* each : chosen().get_subcommands({})) known.push_back(each->get_name());
    const bool wants_command = !known.empty() && !extra.front().starts_with('-');
    for (const CLI::Option* each : chosen().get_options()) known.push_back(each->get_name());
    const std::string hint = did_you_mean(extra.front(), std::vector<std::string_view>(known.begin(), known.end()));
    const char* kind = wants_command                    ? "unknown command"
                       : extra.front().starts_with('-') ? "unknown option"
                                                        : "unexpected argument";
    return fmt::format("{} {}{}", kind, in_quotes(extra.front()), hint.empty() ? "; " + help : hint);
  }

 private:
  CLI::App top_{std::string(kPurpose), "dagward"};
  std::map<const CLI::App*, const Command*> commands_;
};

/// Handles the hidden commands by which the build asks for the manual page and bash for completions. Returns whether
/// the words were one of those.
bool described(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  if (words.empty()) return false;
  if (words.front() == "__manual") {
    print(manual_page(commands));
  } else if (words.front() == "__complete") {
    const Completion completion = complete(commands, std::span(words).subspan(1));
    print_line(completion.takes_path ? "paths" : "words");
    for (const std::string& word : completion.words) print_line(word);
  } else {
    return false;
  }
  flush_output();
  return true;
}

Exit parse_and_run(int argc, char** argv, bool& wants_json) {
  const std::vector<Command> commands = all_commands();
  if (described(commands, {argv + 1, argv + argc})) return Exit::Done;
  ArgumentParsers parsers(commands);
  try {
    parsers.top().parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    parsers.top().exit(help_or_version);
    return Exit::Done;
  } catch (const CLI::ParseError& error) {
    throw CommandError(Exit::Usage, parsers.explain(error));
  }
  const Command* command = parsers.command();
  if (command == nullptr || command->run == nullptr) {
    print_error(parsers.top().help());
    return Exit::Usage;
  }
  const Arguments arguments = parsers.arguments();
  wants_json = arguments.wants_json();
  const Exit exit = command->run(arguments);
  flush_output();
  return exit;
}

}  // namespace

int run(int argc, char** argv) {
  bool wants_json = false;
  try {
    return std::to_underlying(parse_and_run(argc, argv, wants_json));
  } catch (const std::exception& error) {
    report_failure(error.what(), wants_json);
    const auto* stop = dynamic_cast<const CommandError*>(&error);
    return std::to_underlying(stop != nullptr ? stop->exit : Exit::Failed);
  }
}

}  // namespace dagward::cli
