#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "dagfile/checks/parsed_script.hpp"
#include "dagfile/surroundings/command_files.hpp"
#include "dagfile/surroundings/task_values.hpp"
#include "dagward/dagfile/surroundings.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

namespace fs = std::filesystem;

/// These are installed on the daemon's machine, and so are missing from a checkout.
constexpr std::string_view kInstalledFolders = ".venv venv node_modules";

/// All the words and file names in the commands that have been passed, and in the scripts that they run. A file whose
/// name is among them may have been made by them.
class Mentions {
 public:
  void add_text(std::string_view text) {
    const auto is_in_name = [](unsigned char each) {
      return each > 127 || std::isalnum(each) != 0 || each == '.' || each == '_' || each == '-';
    };
    while (!text.empty()) {
      const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_in_name));
      names_.emplace(name);
      text.remove_prefix(std::min(name.size() + 1, text.size()));
    }
  }

  /// The script is read only if something turns out to be missing.
  void add_script(const os::Path& path) { unread_.insert(path); }

  bool has(const std::string& name) {
    read_scripts();
    return names_.contains(name);
  }

  bool have_script_that_makes_programs() {
    read_scripts();
    return has_maker_;
  }

 private:
  void read_scripts() {
    for (const os::Path& path : std::exchange(unread_, {})) {
      const std::string code = os::try_read_file(path, kMiB).value_or("");
      add_text(code);
      has_maker_ = has_maker_ || std::ranges::any_of(split_words(code), makes_programs);
    }
  }

  std::set<std::string> names_;
  std::set<os::Path> unread_;
  bool has_maker_ = false;
};

/// Goes through one DAG's commands in an order in which they could run.
class CommandWalk {
 public:
  CommandWalk(LocalFileChecker& checker, const Value& root, const Dag& dag)
      : checker_(checker), root_(root), dag_(dag) {}

  void walk() {
    std::vector<Makes> made_by(dag_.tasks.size());
    for (const auto& [name, value] : dag_.env) mentions_.add_text(value);
    for (const TaskIndex index : topological_order(dag_, successors_of(dag_))) {
      made_ = dag_.after.empty() ? Makes::Nothing : Makes::Data;
      for (const TaskIndex need : dag_.tasks[index].needs) made_ = std::max(made_, made_by[need]);
      walk_task(index);
      made_by[index] = made_;
    }
  }

 private:
  void walk_task(TaskIndex index) {
    const Task& task = dag_.tasks[index];
    for (const auto& [name, value] : task.env) mentions_.add_text(value);
    if (!task.extras->call.empty() || !task.extras->volumes.empty()) made_ = Makes::Programs;
    if (!task.has_command() || !task.extras->image.empty()) return;

    folder_ = os::Path(dag_.folder) / task.extras->workdir;
    is_in_folder_ = !task.extras->workdir.starts_with('/');
    if (std::error_code absent; is_in_folder_ && !fs::is_directory(folder_, absent)) {
      is_in_folder_ = false;
      if (const auto problem =
              task.extras->workdir.empty() ? std::nullopt : absence(dag_.folder, task.extras->workdir, "folder"))
        task_value(root_, index, "workdir").report(*problem);
    }
    if (is_other_language(task.script)) {
      mentions_.add_text(task.script);
      made_ = std::max(made_, Makes::Data);
      return;
    }
    const Value run = task_value(root_, index, "run");
    const ParsedScript script(run.source(), run.node());
    if (script.list() != nullptr) return walk_command(*script.list());
    walk_shell_text(script.shell_texts().front());
  }

  void walk_shell_text(const ShellText& shell) {
    std::vector<Command> commands;
    for (const ShellCommand& syntax : shell.script.commands) {
      Command& command = commands.emplace_back(Command{.shell = &shell, .syntax = &syntax});
      for (const ShellWord& word : syntax.words) command.words.emplace_back(word.text);
    }
    // A function's definition leaves a command with no words. Its body runs later than it stands, maybe after any other
    // command.
    const auto may_define_function = [](const ShellCommand& each) {
      return each.words.empty() && each.assignments.empty();
    };
    if (std::ranges::any_of(shell.script.commands, may_define_function)) {
      for (const Command& command : commands) note_effects(command, local_programs(command.words));
    }
    for (const Command& command : commands) walk_command(command);
  }

  void walk_command(const Command& command) {
    const std::vector<LocalProgram> programs = local_programs(command.words);
    for (const LocalProgram& program : programs) {
      if (const auto problem = is_in_folder_ ? problem_of(command.words[program.word], program) : std::nullopt)
        command.report(program.word, *problem);
    }
    note_effects(command, programs);
  }

  void note_effects(const Command& command, const std::vector<LocalProgram>& programs) {
    made_ = std::max(made_, what_it_makes(command.words));
    for (std::size_t word = 0; word < command.words.size(); ++word) {
      if (std::ranges::count(programs, word, &LocalProgram::word) == 0) {
        mentions_.add_text(command.words[word]);
      } else if (is_in_folder_) {
        mentions_.add_script(folder_ / command.words[word]);
      } else {
        made_ = Makes::Programs;
      }
    }
    is_in_folder_ = is_in_folder_ && !may_change_folder(command.words);
    if (command.syntax == nullptr) return;
    for (const ShellWord& assignment : command.syntax->assignments) mentions_.add_text(assignment.text);
    if (command.syntax->here_document) mentions_.add_text(command.syntax->here_document->body.text);
    if (const auto& output = command.syntax->output_file; output && !output->starts_with("$DAGWARD_")) {
      mentions_.add_text(*output);
      made_ = std::max(made_, Makes::Data);
    }
  }

  std::optional<std::string> problem_of(std::string_view written, const LocalProgram& program) {
    std::error_code error;
    const fs::file_status status = fs::status(folder_ / written, error);
    if (!fs::exists(status)) return absence(folder_, written, "file");
    if (fs::is_directory(status)) return in_quotes(written) + " is a folder, and not a program";
    constexpr fs::perms kExecute = fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
    if (!program.must_be_executable) return std::nullopt;
    if ((status.permissions() & kExecute) != fs::perms::none) {
      const std::string start =
          fs::is_regular_file(status) ? os::try_read_file(folder_ / written, 256).value_or("") : "";
      if (made_ != Makes::Nothing || !start.starts_with("#!") || !start.substr(0, start.find('\n')).ends_with('\r'))
        return std::nullopt;
      return fmt::format("{} has Windows line ends, so its #! line names no program; save it with LF",
                         in_quotes(written));
    }
    if (made_ != Makes::Nothing && (mentions_.has("chmod") || mentions_.has(os::Path(written).filename())))
      return std::nullopt;
    return fmt::format("{} is not executable; run 'chmod +x' on it", in_quotes(written));
  }

  /// Describes a path that leads nowhere, unless something that runs earlier may well make it.
  std::optional<std::string> absence(const os::Path& folder, const os::Path& written, std::string_view what) {
    os::Path found;
    auto part = written.begin();
    for (std::error_code error; part != written.end() && fs::exists(folder / found / *part, error); ++part)
      found /= *part;
    if (part == written.end()) return fmt::format("{} is not a {}", in_quotes(written.native()), what);
    const std::string name = *part;
    if (is_listed(name, kInstalledFolders)) return std::nullopt;

    const std::string& meant = checker_.meant_by(folder / found / name);
    if (made_ != Makes::Nothing) {
      if (mentions_.has(name)) return std::nullopt;
      const bool may_be_built = made_ == Makes::Programs || mentions_.have_script_that_makes_programs();
      const int signs_of_mistake = (has_script_ending(name) ? 1 : 0) + (meant.empty() ? 0 : 1) + (may_be_built ? 0 : 1);
      if (signs_of_mistake < 2) return std::nullopt;
    }
    found /= meant;
    while (++part != written.end()) found /= *part;
    return fmt::format("there is no {} {} in {}{}", what, in_quotes(written.native()), shown(folder),
                       meant.empty() ? "" : fmt::format("; did you mean {}?", in_quotes(found.native())));
  }

  static std::string shown(const os::Path& folder) {
    const os::Path whole = os::absolute(folder);
    const os::Path relative = whole.lexically_relative(fs::current_path());
    return one_line((relative.native().starts_with('.') ? whole : relative).native());
  }

  LocalFileChecker& checker_;
  const Value& root_;
  const Dag& dag_;
  Mentions mentions_;
  Makes made_ = Makes::Nothing;  ///< What the commands before this one, in its task and upstream, may have made.
  os::Path folder_;
  bool is_in_folder_ = true;  ///< Whether `folder_` is on this disk, and the command is sure to run in it.
};

}  // namespace

void LocalFileChecker::check(const Value& root, const Dag& dag) { CommandWalk(*this, root, dag).walk(); }

const std::string& LocalFileChecker::meant_by(const os::Path& missing) {
  const auto [answer, is_new] = meant_.try_emplace(missing);
  if (!is_new) return answer->second;
  const auto [listing, is_unread] = listings_.try_emplace(missing.parent_path());
  if (is_unread) {
    std::error_code error;
    for (fs::directory_iterator next(listing->first, error), end; next != end; next.increment(error))
      listing->second[next->path().extension()].push_back(next->path().stem());
    for (auto& [ending, stems] : listing->second) std::ranges::sort(stems);
  }
  // The ending is left out, since it would make short names look alike. A dangling link is not its own misspelling.
  const std::string stem = missing.stem();
  const std::vector<std::string>& stems = listing->second[missing.extension()];
  if (const auto meant = nearest(stem, std::vector<std::string_view>(stems.begin(), stems.end()));
      meant && meant != stem)
    answer->second = std::string(*meant) + missing.extension().native();
  return answer->second;
}

}  // namespace dagward::dagfile
